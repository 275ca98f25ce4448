package reconcile

import (
	"slices"
	"sync"
)

// Places shares a fixed number of places among namespaces. A namespace gets another only while it
// holds fewer than are free. So one alone holds at most half, and however long some namespaces keep
// theirs, as behind a webhook that hangs, there is room for the next.
type Places struct {
	mu   sync.Mutex
	free int
	held map[string]int
	// lines holds those who wait, by namespace and in the order of arrival.
	lines map[string][]*func()
}

// NewPlaces returns places of which one namespace can hold perNamespace, and all together twice that.
func NewPlaces(perNamespace int) *Places {
	return &Places{free: 2 * perNamespace, held: map[string]int{}, lines: map[string][]*func(){}}
}

// Take gives the namespace a place now and returns nil, or else joins its line. Then granted is
// called once the place is the caller's, and must not block. leave quits the line, and reports
// whether that was in time.
func (p *Places) Take(namespace string, granted func()) (leave func() bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.held[namespace] < p.free {
		p.hold(namespace)
		return nil
	}
	p.lines[namespace] = append(p.lines[namespace], &granted)
	return func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		at := slices.Index(p.lines[namespace], &granted)
		if at >= 0 {
			p.setLine(namespace, slices.Delete(p.lines[namespace], at, at+1))
		}
		return at >= 0
	}
}

// Release frees one of the namespace's places. It goes to the waiting namespace that holds fewest.
func (p *Places) Release(namespace string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free++
	p.held[namespace]--
	if p.held[namespace] == 0 {
		delete(p.held, namespace)
	}
	for next, found := p.neediest(); found; next, found = p.neediest() {
		granted := *p.lines[next][0]
		p.setLine(next, p.lines[next][1:])
		p.hold(next)
		granted()
	}
}

// neediest returns the waiting namespace that holds fewest places, if it may have another.
func (p *Places) neediest() (namespace string, found bool) {
	fewest := p.free
	for waiting := range p.lines {
		if p.held[waiting] < fewest {
			namespace, fewest, found = waiting, p.held[waiting], true
		}
	}
	return namespace, found
}

func (p *Places) hold(namespace string) {
	p.free--
	p.held[namespace]++
}

func (p *Places) setLine(namespace string, line []*func()) {
	if len(line) == 0 {
		delete(p.lines, namespace)
	} else {
		p.lines[namespace] = line
	}
}

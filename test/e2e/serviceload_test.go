package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const (
	clients = 16
	// maxRequests ends a load whose case takes far too long.
	maxRequests = 100_000
)

// loadSize returns the pace of a load, and how many requests it sends at least. The quick run's load is
// light, since a heavy one takes a whole core for more than a minute.
func loadSize() (perSecond, least int) {
	if *longer {
		return 150, 5000
	}
	return 20, 100
}

// answer is what examples/greeter.py says, without the caller's name.
type answer struct{ greeting, cluster, replica string }

var answerPattern = regexp.MustCompile(`^(\w+) (\d+) from ((example-[a-z0-9]+)-\S+/\d+)\n$`)

// A request gets a connection of its own, so net/http never sends it twice.
var oneShot = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}

var errServer = errors.New("status 500")

// ask fails unless the answer is to this very request.
func ask(url string, id int) (answer, error) {
	name := strconv.Itoa(id)
	response, err := oneShot.Get(url + "?name=" + name)
	if err != nil {
		return answer{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return answer{}, err
	}
	parts := answerPattern.FindStringSubmatch(string(body))
	if response.StatusCode == http.StatusInternalServerError {
		return answer{}, fmt.Errorf("request %d: %w: %.300q", id, errServer, body)
	}
	if response.StatusCode != http.StatusOK || parts == nil || parts[2] != name {
		return answer{}, fmt.Errorf("request %d got %s: %.300q", id, response.Status, body)
	}
	return answer{greeting: parts[1], cluster: parts[4], replica: parts[3]}, nil
}

// waitAnswers waits until the service answers one request.
func (r rayService) waitAnswers() (got answer) {
	r.s.Helper()
	r.s.eventually(func() (err error) {
		got, err = ask(r.url, 0)
		return err
	})
	return got
}

// answers counts each answer.
type answers map[answer]int

// sources is a set of greetings, each with the cluster that gave it.
type sources map[string]bool

func from(greeting string, c cluster) sources { return sources{}.and(greeting, c) }

func (s sources) and(greeting string, c cluster) sources {
	s[greeting+" from "+c.name] = true
	return s
}

func (a answers) sources() sources {
	all := sources{}
	for got := range a {
		all.and(got.greeting, cluster{name: got.cluster})
	}
	return all
}

// replicas returns the cluster's processes that answered.
func (a answers) replicas(c cluster) (list []string) {
	for got := range a {
		if got.cluster == c.name {
			list = append(list, got.replica)
		}
	}
	return distinct(list)
}

// load is a steady stream of requests.
type load struct {
	s         *scene
	perSecond int
	eased     atomic.Bool
	mu        sync.Mutex
	requests  int
	answers   answers
	failures  []string
	// expected holds the times of the answers with status 500 during expectErrors. It is nil at other times.
	expected []time.Time
}

// underLoad runs a step with requests flowing before, during and after it. None of them may fail.
func (r rayService) underLoad(name string, do func(*load)) answers {
	r.s.Helper()
	perSecond, least := loadSize()
	l := &load{s: r.s, perSecond: perSecond, answers: answers{}}
	r.s.step(name, func() {
		defer l.report(name)
		defer l.start(r.url)()
		l.waitRequests(perSecond)
		do(l)
		l.waitRequests(max(least, l.count()+2*perSecond))
	})
	return l.answers
}

// start returns a function that ends the load, and waits for the requests in flight.
func (l *load) start(url string) (stop func()) {
	ctx, cancel := context.WithTimeout(l.s.Context(), 15*time.Minute)
	ids := make(chan int)
	var running sync.WaitGroup
	running.Go(func() {
		defer close(ids)
		pace := time.NewTicker(time.Second / time.Duration(l.perSecond))
		defer pace.Stop()
		for id := 0; id < maxRequests && ctx.Err() == nil; id++ {
			<-pace.C
			if l.eased.Load() {
				time.Sleep(100 * time.Millisecond)
			}
			ids <- id
		}
	})
	for range clients {
		running.Go(func() {
			for id := range ids {
				l.record(ask(url, id))
			}
		})
	}
	return func() { cancel(); running.Wait() }
}

// ease sends ten requests a second during do. Ray exits at its start if it gets too little CPU.
func (l *load) ease(do func()) {
	l.eased.Store(true)
	defer l.eased.Store(false)
	do()
}

// expectErrors demands some answers with status 500 during do, and logs for how long they came.
func (l *load) expectErrors(do func()) {
	l.s.Helper()
	swap := func(next []time.Time) (last []time.Time) {
		l.mu.Lock()
		defer l.mu.Unlock()
		last, l.expected = l.expected, next
		return last
	}
	swap([]time.Time{})
	do()
	times := swap(nil)
	if len(times) == 0 {
		l.s.Fatal("no request got status 500")
	}
	l.s.Logf("%d requests got status 500, over %s", len(times), times[len(times)-1].Sub(times[0]).Round(100*time.Millisecond))
}

func (l *load) record(got answer, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests++
	if l.expected != nil && errors.Is(err, errServer) {
		l.expected = append(l.expected, time.Now())
		return
	}
	if err != nil {
		l.failures = append(l.failures, fmt.Sprint(time.Now().UTC().Format("15:04:05.000 "), err))
		return
	}
	l.answers[got]++
}

func (l *load) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.requests
}

func (l *load) seen() answers {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.answers)
}

// waitRequests is patient as long as answers arrive, since a busy machine slows the load down.
func (l *load) waitRequests(want int) {
	l.s.Helper()
	for before := l.count(); before < want; before = l.count() {
		l.s.eventually(func() error {
			return failIf(l.count() == before, "the load stopped after %d of %d requests", before, want)
		})
	}
}

func (l *load) waitAnswer(greeting string, c cluster) {
	l.s.Helper()
	l.s.eventually(func() error {
		got := l.seen().sources()
		return failIf(!got[greeting+" from "+c.name], "no %s from %s among %v", greeting, c.name, got)
	})
}

func (l *load) report(name string) {
	l.s.Helper()
	l.s.Logf("%s: %d requests, %d failed; answers: %v", name, l.requests, len(l.failures), l.answers)
	if count := len(l.failures); count > 0 {
		l.s.Errorf("the first failures: %q\nthe last: %s", l.failures[:min(count, 10)], l.failures[count-1])
	}
}

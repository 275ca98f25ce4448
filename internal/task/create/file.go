package create

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/raykeeper/raykeeper/internal/text/yamljson"
)

const maxFile = 1 << 20

// Read returns the choices in a file of the plugin's own format, over the defaults.
func Read(name string, from io.Reader) (*Cluster, error) {
	text, err := io.ReadAll(io.LimitReader(from, maxFile+1))
	if err != nil {
		return nil, fmt.Errorf("--file: %w", err)
	}
	if len(text) > maxFile {
		return nil, fmt.Errorf("%s is larger than 1 MiB: --file takes a short list of settings", name)
	}
	top, err := yamljson.Mapping(string(text), "head and worker-groups")
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s %w", name, err)
	case len(top) == 0:
		return nil, fmt.Errorf("%s is empty: give it keys such as head and worker-groups, or leave out --file", name)
	case top["kind"] != nil || top["apiVersion"] != nil:
		return nil, fmt.Errorf("%s is a Kubernetes manifest: create it with `kubectl apply -f`; "+
			"--file takes keys such as head and worker-groups", name)
	}
	c := New()
	c.file = name
	r := &reader{file: name}
	r.section(keys{
		"name": r.text(&c.Name), "namespace": r.text(&c.Namespace),
		"labels": r.pairs(&c.Labels), "annotations": r.pairs(&c.Annotations),
		"ray-version": r.text(&c.RayVersion), "image": r.text(&c.Image), "service-account": r.text(&c.ServiceAccount),
		"autoscaler":    r.section(keys{"version": r.text(&c.Autoscaler)}),
		"head":          r.section(r.nodeKeys(&c.Head)),
		"worker-groups": r.groups(&c.Groups),
	})("", top)
	return c, errors.Join(r.errs...)
}

// A setter stores the value found at a path, or records why it cannot.
type (
	setter func(path string, value any)
	keys   map[string]setter
)

type reader struct {
	file string
	errs []error
}

func (r *reader) fail(path, fix string) {
	const most = 20
	if len(r.errs) < most {
		r.errs = append(r.errs, fmt.Errorf("%s: %.200s: %s", r.file, path, fix))
	}
}

// unsupported holds the fix for keys that a file written for KubeRay's plugin may have.
var unsupported = map[string]string{
	"context": "a file does not choose the Kubernetes cluster; remove it, and pass --context",
	"gke":     "is not supported; remove it, and add the volumes to the manifest that --dry-run prints",
}

func (r *reader) section(known keys) setter {
	return func(path string, value any) {
		names := strings.Join(slices.Sorted(maps.Keys(known)), ", ")
		entries, ok := value.(map[string]any)
		if !ok {
			r.fail(path, "must be a mapping, with some of the keys "+names)
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			switch at := strings.TrimPrefix(path+"."+key, "."); {
			case unsupported[at] != "":
				r.fail(at, unsupported[at])
			case known[key] == nil:
				r.fail(at, "is not a key; use one of "+names)
			case entries[key] != nil:
				known[key](at, entries[key])
			}
		}
	}
}

func (r *reader) nodeKeys(n *Node) keys {
	return keys{
		"cpu": r.text(&n.CPU), "memory": r.text(&n.Memory), "gpu": r.text(&n.GPU), "ephemeral-storage": r.text(&n.EphemeralStorage),
		"ray-start-params": r.pairs(&n.Params), "node-selectors": r.pairs(&n.NodeSelectors),
	}
}

func (r *reader) groups(into *[]Group) setter {
	return func(path string, value any) {
		list, ok := value.([]any)
		if !ok {
			r.fail(path, "must be a list; start each group with a dash")
		}
		*into = make([]Group, len(list))
		for i, item := range list {
			g := &(*into)[i]
			*g = defaultGroup()
			if i > 0 {
				g.Name = fmt.Sprintf("%s-%d", DefaultGroup, i)
			}
			known := r.nodeKeys(&g.Node)
			maps.Copy(known, keys{
				"name": r.text(&g.Name), "tpu": r.text(&g.TPU),
				"replicas":     r.count(func(n int32) { g.Replicas = n }),
				"num-of-hosts": r.count(func(n int32) { g.Hosts = n }),
				"min-replicas": r.count(func(n int32) { g.Min = &n }),
				"max-replicas": r.count(func(n int32) { g.Max = &n }),
			})
			r.section(known)(fmt.Sprintf("%s[%d]", path, i), item)
		}
	}
}

func (r *reader) text(into *string) setter {
	return func(path string, value any) {
		switch value.(type) {
		case string, json.Number, bool:
			*into = fmt.Sprint(value)
		default:
			r.fail(path, "must be one value; if it is JSON or empty, put it in quotes")
		}
	}
}

func (r *reader) count(set func(int32)) setter {
	return func(path string, value any) {
		n, err := strconv.ParseInt(fmt.Sprint(value), 10, 32)
		if err != nil {
			r.fail(path, "must be a whole number, such as 2")
		}
		set(int32(n))
	}
}

func (r *reader) pairs(into *map[string]string) setter {
	return func(path string, value any) {
		entries, ok := value.(map[string]any)
		if !ok {
			r.fail(path, "must be a mapping, with a line KEY: VALUE for each entry")
		}
		*into = map[string]string{}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			var text string
			r.text(&text)(path+"."+key, entries[key])
			(*into)[key] = text
		}
	}
}

package create

import (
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
	known := keys{
		"name": &c.Name, "namespace": &c.Namespace, "labels": &c.Labels, "annotations": &c.Annotations,
		"ray-version": &c.RayVersion, "image": &c.Image, "service-account": &c.ServiceAccount,
		"autoscaler": keys{"version": &c.Autoscaler}, "head": c.Head.keys(), "worker-groups": &c.Groups,
	}
	for _, s := range settings {
		known[settingName(s.key)] = setting{c, s.key}
	}
	r.section("", top, known)
	return c, errors.Join(r.errs...)
}

// keys says where the value of each key in a mapping goes: to a pointer, or to further keys.
type keys map[string]any

func (n *Node) keys() keys {
	return keys{
		"cpu": &n.CPU, "memory": &n.Memory, "gpu": &n.GPU, "ephemeral-storage": &n.EphemeralStorage,
		"ray-start-params": &n.Params, "node-selectors": &n.NodeSelectors,
	}
}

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

// read stores the value found at a path, or records why it cannot.
func (r *reader) read(path string, value, into any) {
	switch into := into.(type) {
	case keys:
		r.section(path, value, into)
	case *[]Group:
		*into = r.groups(path, value)
	case *map[string]string:
		*into = r.pairs(path, value)
	case *string:
		*into = r.text(path, value)
	case setting:
		into.cluster.settings[into.key] = r.text(path, value)
	case *int32:
		*into = r.count(path, value)
	case **int32:
		*into = new(r.count(path, value))
	}
}

func (r *reader) section(path string, value any, known keys) {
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
			r.read(at, entries[key], known[key])
		}
	}
}

func (r *reader) groups(path string, value any) (groups []Group) {
	list, ok := value.([]any)
	if !ok {
		r.fail(path, "must be a list; start each group with a dash")
	}
	for i, item := range list {
		g := defaultGroup()
		if i > 0 {
			g.Name = fmt.Sprintf("%s-%d", DefaultGroup, i)
		}
		known := keys{
			"name": &g.Name, "tpu": &g.TPU, "num-of-hosts": &g.Hosts,
			"replicas": &g.Replicas, "min-replicas": &g.Min, "max-replicas": &g.Max,
		}
		maps.Copy(known, g.keys())
		r.section(fmt.Sprintf("%s[%d]", path, i), item, known)
		groups = append(groups, g)
	}
	return groups
}

func (r *reader) text(path string, value any) string {
	switch value.(type) {
	case nil, []any, map[string]any:
		r.fail(path, "must be one value; if it is JSON or empty, put it in quotes")
	}
	return fmt.Sprint(value)
}

func (r *reader) count(path string, value any) int32 {
	n, err := strconv.ParseInt(fmt.Sprint(value), 10, 32)
	if err != nil {
		r.fail(path, "must be a whole number, such as 2")
	}
	return int32(n)
}

func (r *reader) pairs(path string, value any) map[string]string {
	entries, ok := value.(map[string]any)
	if !ok {
		r.fail(path, "must be a mapping, with a line KEY: VALUE for each entry")
	}
	texts := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		texts[key] = r.text(path+"."+key, entries[key])
	}
	return texts
}

package create

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
	"github.com/raykeeper/raykeeper/internal/model/validate"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
)

// A choice belongs to an owner: the index of a worker group, the head, or the cluster as a whole.
const (
	whole = -2
	head  = -1
)

// place names a choice as the user wrote it. key is its name in a file.
func (c *Cluster) place(owner int, key string) string {
	switch {
	case c.file != "" && owner == whole:
		return c.file + ": " + key
	case c.file != "" && owner == head:
		return c.file + ": head." + key
	case c.file != "":
		return fmt.Sprintf("%s: worker-groups[%d].%s", c.file, owner, key)
	case key == "name":
		return "the name"
	case owner == whole || key == "num-of-hosts":
		return "--" + key
	case owner == head:
		return "--head-" + key
	}
	return "--worker-" + key
}

// checker finds the values from which no object can be built, or that would fail only once a Pod
// is created. The operator's own rules come after it.
type checker struct {
	*Cluster
	errs []error
}

func (k *checker) fail(owner int, key string, value any, fix string) {
	k.errs = append(k.errs, &BadChoice{k.place(owner, key), fmt.Sprint(value), fix})
}

// BadChoice is one of the errors that are joined in that of a cluster which cannot be built.
type BadChoice struct {
	// Place is the flag, or the key of the file.
	Place, Value, Fix string
}

func (b *BadChoice) Error() string { return fmt.Sprintf("%s %.80q: %s", b.Place, b.Value, b.Fix) }

var imageTag = regexp.MustCompile(`^\w[\w.-]{0,127}$`)

func (c *Cluster) check() error {
	k := &checker{Cluster: c}
	if c.RayVersion != "" && !imageTag.MatchString(c.RayVersion) {
		k.fail(whole, "ray-version", c.RayVersion, "is not a version of Ray; write it like "+DefaultRayVersion)
	}
	if strings.ContainsFunc(c.Image, unicode.IsSpace) {
		k.fail(whole, "image", c.Image, "holds white space; write it like "+repository+":"+DefaultRayVersion)
	}
	if !slices.Contains([]string{"", "v1", "v2", rayv1.AutoscalerNative}, c.Autoscaler) {
		k.fail(whole, "autoscaler", c.Autoscaler, "is not an autoscaler; use v1 or v2 for Ray's, or native for the operator's")
	}
	if c.ServiceAccount != "" && len(validation.IsDNS1123Subdomain(c.ServiceAccount)) > 0 {
		k.fail(whole, "service-account", c.ServiceAccount, "is not a name; use lower-case letters, digits, '-' and '.'")
	}
	k.labels(whole, "labels", c.Labels)
	for _, name := range slices.Sorted(maps.Keys(c.Annotations)) {
		k.key(whole, "annotations", strings.ToLower(name))
		if value, twice := c.chosen()[name]; twice && value != c.Annotations[name] {
			k.fail(whole, settingName(name), value, "disagrees with "+name+" in "+c.place(whole, "annotations")+"; remove one of them")
		}
	}
	k.node(head, &c.Head)
	for i := range c.Groups {
		k.group(i, &c.Groups[i])
	}
	return errors.Join(k.errs...)
}

func (k *checker) group(i int, g *Group) {
	k.node(i, &g.Node)
	if g.Hosts < 1 {
		k.fail(i, "num-of-hosts", g.Hosts, "must be 1 or more")
	}
	switch {
	case g.Replicas < 0:
		k.fail(i, "replicas", g.Replicas, "must be 0 or more")
	case g.Min != nil && g.Max != nil && *g.Min > *g.Max:
		// The operator's rules report it.
	case g.Min != nil && g.Replicas < *g.Min:
		k.fail(i, "replicas", g.Replicas,
			fmt.Sprintf("is below the minimum of %d; raise it, or lower %s", *g.Min, k.place(i, "min-replicas")))
	case g.Max != nil && g.Replicas > *g.Max:
		k.fail(i, "replicas", g.Replicas,
			fmt.Sprintf("is above the maximum of %d; lower it, or raise %s", *g.Max, k.place(i, "max-replicas")))
	}
}

func (k *checker) node(owner int, n *Node) {
	const mebibyte = 1 << 20
	for _, a := range n.amounts() {
		if a.text == "" {
			continue
		}
		switch q, err := startcmd.ParseQuantity(a.text); {
		case err != nil:
			k.fail(owner, a.key, a.text, "is not a usable amount; write it like "+a.example)
		case (a.key == "gpu" || a.key == "tpu") && q.CmpInt64(q.Value()) != 0:
			k.fail(owner, a.key, a.text, "Kubernetes gives out only whole devices; write it like "+a.example)
		case (a.key == "memory" || a.key == "ephemeral-storage") && !q.IsZero() && q.CmpInt64(mebibyte) < 0:
			k.fail(owner, a.key, a.text, "is less than a mebibyte; give a unit, as in "+a.example)
		}
	}
	k.labels(owner, "node-selectors", n.NodeSelectors)
}

const labelRule = "at most 63 letters, digits, '-', '_' and '.', starting and ending with a letter or digit"

func (k *checker) labels(owner int, key string, labels map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		k.key(owner, key, name)
		if len(validation.IsValidLabelValue(labels[name])) > 0 {
			k.fail(owner, key, name+"="+labels[name], "a label's value must be "+labelRule)
		}
	}
}

func (k *checker) key(owner int, key, name string) {
	if len(validation.IsQualifiedName(name)) > 0 {
		k.fail(owner, key, name, "after an optional prefix such as example.com/, a key must be "+labelRule)
	}
}

var (
	groupField = regexp.MustCompile(`^spec\.(?:headGroupSpec|workerGroupSpecs\[(\d+)\])\.(\w+)\.?(.*)$`)
	groupKeys  = map[string]string{
		"groupName": "name", "replicas": "replicas", "minReplicas": "min-replicas", "maxReplicas": "max-replicas",
		"numOfHosts": "num-of-hosts", "rayStartParams": "ray-start-params",
	}
)

// source returns the choice that a field of the RayCluster came from, or else the field.
func (c *Cluster) source(path string) string {
	if match := groupField.FindStringSubmatch(path); match != nil {
		owner, err := strconv.Atoi(match[1])
		if err != nil {
			owner = head
		}
		if key, known := groupKeys[match[2]]; known {
			return strings.TrimSpace(c.place(owner, key) + " " + match[3])
		}
		for _, a := range new(Node).amounts() {
			if strings.Contains(path, ".resources.") && strings.HasSuffix(path, "."+string(a.resource)) {
				return c.place(owner, a.key)
			}
		}
	}
	for key := range c.chosen() {
		if path == annotation.Path(key).String() {
			return c.place(whole, settingName(key))
		}
	}
	switch name, isAnnotation := strings.CutPrefix(path, "metadata.annotations"); {
	case isAnnotation:
		return c.place(whole, "annotations") + " " + strings.Trim(name, ".[]")
	case path == "metadata.name":
		return c.place(whole, "name")
	case path == "spec.rayVersion":
		return c.place(whole, "ray-version")
	case strings.HasPrefix(path, "spec.autoscalerOptions"):
		return c.place(whole, "autoscaler")
	}
	return path
}

func (c *Cluster) refusal(list field.ErrorList) error {
	var errs []error
	for _, err := range list {
		place := c.source(err.Field)
		switch value := err.BadValue.(type) {
		case string, int, int32:
			if value != "" {
				place += fmt.Sprintf(" %.80q", fmt.Sprint(value))
			}
		}
		errs = append(errs, fmt.Errorf("%s: %s", place, err.Detail))
	}
	return errors.Join(errs...)
}

func (c *Cluster) notes(notes []validate.Note) (lines []string) {
	for _, note := range notes {
		lines = append(lines, c.source(note.Field)+": "+note.Message)
	}
	return lines
}

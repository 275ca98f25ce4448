package console

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/task/create"
	"github.com/raykeeper/raykeeper/internal/task/edit"
	"github.com/raykeeper/raykeeper/internal/task/live"
	"github.com/raykeeper/raykeeper/internal/task/manifest"
)

// fieldPaths says which field of a short form is behind a path in its manifest.
var fieldPaths = []struct {
	path  *regexp.Regexp
	field string
}{
	{regexp.MustCompile(`^metadata\.name$`), "name"},
	{regexp.MustCompile(`^metadata\.namespace$`), "namespace"},
	{regexp.MustCompile(`^spec\.entrypoint$`), "entrypoint"},
	{regexp.MustCompile(`^spec\.runtimeEnvYAML`), "runtime-env"},
	{regexp.MustCompile(`^spec\.clusterSelector`), "cluster"},
	{regexp.MustCompile(`\.(image|rayVersion)$`), "image"},
	{regexp.MustCompile(`headGroupSpec.*\bcpu`), "head-cpu"},
	{regexp.MustCompile(`headGroupSpec.*\bmemory`), "head-memory"},
	{regexp.MustCompile(`workerGroupSpecs.*\bcpu`), "worker-cpu"},
	{regexp.MustCompile(`workerGroupSpecs.*\bmemory`), "worker-memory"},
	{regexp.MustCompile(`workerGroupSpecs.*\bgpu`), "worker-gpu"},
	{regexp.MustCompile(`\.(replicas|minReplicas)$`), "worker-replicas"},
	{regexp.MustCompile(`\.maxReplicas$`), "worker-max-replicas"},
}

// fieldOf takes such a path, or else the field's own name.
func fieldOf(path string) string {
	for _, known := range fieldPaths {
		if known.path.MatchString(path) {
			return known.field
		}
	}
	return path
}

// choices reads the values of a short form, and notes those from which no manifest can be made.
type choices struct {
	url.Values
	problems manifest.Problems
}

func (c *choices) text(name string) string { return strings.TrimSpace(c.Get(name)) }

func (c *choices) refuse(name, message string) {
	c.problems = append(c.problems, manifest.Problem{Severity: manifest.Error, Field: name, Message: message})
}

func (c *choices) count(name string) int32 {
	number, err := strconv.ParseUint(c.text(name), 10, 31)
	if err != nil {
		c.refuse(name, "give a whole number, from 0")
	}
	return int32(number)
}

// manifestOf returns the YAML for which a short form stands, or else the problems that keep it from being written.
func manifestOf(kind string, values url.Values) (string, manifest.Problems) {
	c := &choices{Values: values}
	typeMeta := metav1.TypeMeta{APIVersion: rayv1.GroupVersion.String(), Kind: kind}
	metadata := metav1.ObjectMeta{Name: c.text("name"), Namespace: c.text("namespace")}
	// The API server's own words for this quote a regular expression.
	for name, value := range map[string]string{"name": metadata.Name, "namespace": metadata.Namespace} {
		if len(validation.IsDNS1123Subdomain(value)) > 0 {
			c.refuse(name, "use lower-case letters, digits and dashes, with a letter or a digit at each end")
		}
	}
	var object runtime.Object
	if kind == live.KindJob {
		object = &rayv1.RayJob{TypeMeta: typeMeta, ObjectMeta: metadata, Spec: c.job()}
	} else if spec := c.cluster(); spec != nil {
		object = &rayv1.RayCluster{TypeMeta: typeMeta, ObjectMeta: metadata, Spec: *spec}
	}
	if len(c.problems) > 0 {
		return "", c.problems
	}
	written, _ := create.Manifest(object) // The types of the API always convert.
	text, _ := edit.Open(written)
	return text, nil
}

func (c *choices) job() rayv1.RayJobSpec {
	spec := rayv1.RayJobSpec{Entrypoint: c.text("entrypoint")}
	if c.text("runtime-env") != "" {
		spec.RuntimeEnvYAML = strings.ReplaceAll(c.Get("runtime-env"), "\r\n", "\n")
	}
	if name := c.text("cluster"); name != "" {
		spec.ClusterSelector = map[string]string{rayv1.LabelCluster: name}
	} else {
		spec.RayClusterSpec, spec.ShutdownAfterJobFinishes = c.cluster(), true
	}
	return spec
}

// cluster returns nil only after it has noted a problem.
func (c *choices) cluster() *rayv1.RayClusterSpec {
	chosen := create.New()
	group := &chosen.Groups[0]
	chosen.Image, chosen.Head.CPU, chosen.Head.Memory = c.text("image"), c.text("head-cpu"), c.text("head-memory")
	group.CPU, group.Memory, group.GPU = c.text("worker-cpu"), c.text("worker-memory"), c.text("worker-gpu")
	group.Replicas = c.count("worker-replicas")
	if c.text("worker-max-replicas") != "" {
		group.Min, group.Max = new(group.Replicas), new(c.count("worker-max-replicas"))
	}
	// With a spec, the error is one that validate finds too, and gives a path.
	spec, err := chosen.Spec()
	if spec != nil {
		if group.Max != nil {
			spec.EnableInTreeAutoscaling = new(true)
		}
		return spec
	}
	for _, each := range err.(interface{ Unwrap() []error }).Unwrap() {
		if bad, is := errors.AsType[*create.BadChoice](each); is {
			c.refuse(strings.TrimPrefix(bad.Place, "--"), fmt.Sprintf("%.40q: %s", bad.Value, inFormWords.Replace(bad.Fix)))
		}
	}
	return nil
}

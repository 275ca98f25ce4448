package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

const (
	fixDemand   = "Add a worker group whose Pods offer that much, or make the work ask for less."
	shownGroups = 4
)

var (
	// Lines of `ray status`, such as " 0.0/4.0 CPU" and " {'GPU': 1.0}: 2+ pending tasks/actors".
	usageLine  = regexp.MustCompile(`(?m)^ *[\d.]+\w*/[\d.]+\w* (\S+)`)
	demandLine = regexp.MustCompile(`(?m)^ *\{.*: \d+\+? (?:pending|from request_resources).*$`)
	bundle     = regexp.MustCompile(`\{[^{}]*\}`)
	// infeasibleLine is what version 1 of Ray's autoscaler logs twice a minute. Version 2 logs nothing.
	infeasibleLine = regexp.MustCompile(`No available node types can fulfill resource request (\{[^{}]*\})`)
)

// demand finds work that waits for a node which no group can give. The operator says so in a
// condition: at once under the native autoscaler, and else after a while, or never. Until it has,
// Ray's dashboard is asked, through the API server.
func (e *exam) demand(ctx context.Context, c *rayv1.RayCluster, head *corev1.Pod, sidecarLog string) {
	if health := meta.FindStatusCondition(c.Status.Conditions, rayv1.ConditionAutoscalerReady); health != nil {
		// Groups at maxReplicas are no fault, but they explain why work waits.
		if health.Reason == rayv1.ReasonAtMaxReplicas {
			message, fix := splitFix(redact.Text(health.Message))
			e.find(warning(refTo(kindCluster, c), health.Reason, message, fix, "condition "+health.Type+" says so"))
		}
		native := rayspec.AutoscalerMode(c) == rayv1.AutoscalerNative && !rayspec.HasSidecar(&head.Spec)
		if native || health.Reason == rayv1.ReasonDemandInfeasible {
			return
		}
	}
	if ray := diagnose.RayContainer(head); ray == nil || !ray.Ready {
		return
	}
	f := fault(refTo(kindCluster, c), rayv1.ReasonDemandInfeasible, "", fixDemand)
	status, err := e.rayStatus(ctx, head, desired.DashboardListenPort(desired.AsStarted(c, head)))
	var wanted, line string
	switch logged := infeasibleLine.FindStringSubmatch(sidecarLog); {
	case err == nil:
		wanted, line = infeasible(c, status)
		f.Evidence = []string{"ray status: " + excerpt(line)}
	case logged != nil:
		wanted = excerpt(logged[1])
		f.Evidence = []string{"log of container autoscaler: " + excerpt(logged[0])}
	case apierrors.IsForbidden(err):
		e.skip("the work that waits in Ray", "get pods/proxy", c.Namespace, err)
	case apierrors.IsUnauthorized(err):
		e.gaps = append(e.gaps, Gap{"the work that waits in RayCluster " + c.Name, "its dashboard asks for a token"})
	default:
		e.gaps = append(e.gaps, Gap{"the work that waits in RayCluster " + c.Name, "its dashboard is off, or does not answer"})
	}
	if wanted == "" {
		return
	}
	f.Message = "work waits for a node with " + wanted + ", which no group offers"
	offers := offersOf(c)
	for _, o := range offers[:min(len(offers), shownGroups)] {
		f.Evidence = append(f.Evidence, diagnose.Subject(o.group)+" offers "+amounts(o.resources))
	}
	e.find(f)
}

type offer struct {
	group     string
	resources map[string]float64
}

func offersOf(c *rayv1.RayCluster) []offer {
	offers := []offer{{rayv1.HeadGroupName, resourcesOf(desired.HeadGroup(&c.Spec, nil))}}
	for i := range c.Spec.WorkerGroupSpecs {
		if g := &c.Spec.WorkerGroupSpecs[i]; rayspec.MaxReplicas(g) > 0 && !ptr.Deref(g.Suspend, false) {
			offers = append(offers, offer{g.GroupName, resourcesOf(desired.WorkerGroup(g, nil))})
		}
	}
	return offers
}

// resourcesOf returns what a group's Pod offers. It has no CPU entry only if Ray has to count the CPUs itself.
func resourcesOf(g desired.Group) map[string]float64 {
	shape := g.Shape()
	maps.Copy(shape.Resources, shape.FirstHost)
	if n, stated := startcmd.ParseInt(g.Flags()["num-cpus"].Text); stated && n == 0 {
		shape.Resources["CPU"] = 0
	}
	return shape.Resources
}

// infeasible returns the first bundle in the output of `ray status` that fits no group, and its line.
// What Ray may find on a node by itself is given the benefit of the doubt.
func infeasible(c *rayv1.RayCluster, status string) (wanted, line string) {
	offers, detected := offersOf(c), map[string]bool{}
	for _, match := range usageLine.FindAllStringSubmatch(status, -1) {
		detected[match[1]] = !slices.ContainsFunc(offers, func(o offer) bool { return o.resources[match[1]] > 0 })
	}
	fits := func(o offer, need map[string]float64) bool {
		for name, amount := range need {
			has, stated := o.resources[name]
			unknown := detected[name] || strings.Contains(name, ":") || strings.Contains(name, "_group_") ||
				!stated && slices.Contains([]string{"CPU", "memory", "object_store_memory", "bundle"}, name)
			if has < amount && !unknown {
				return false
			}
		}
		return true
	}
	for _, line := range demandLine.FindAllString(status, -1) {
		for _, text := range bundle.FindAllString(line, -1) {
			var need map[string]float64
			if json.Unmarshal([]byte(strings.ReplaceAll(text, "'", `"`)), &need) == nil &&
				!slices.ContainsFunc(offers, func(o offer) bool { return fits(o, need) }) {
				return excerpt(amounts(need)), line
			}
		}
	}
	return "", ""
}

func amounts(resources map[string]float64) string {
	text := listed(resources, func(name string, amount float64) string {
		if strings.HasSuffix(name, "memory") {
			return fmt.Sprintf("%s %.4gGi", name, amount/(1<<30))
		}
		return name + " " + strconv.FormatFloat(amount, 'f', -1, 64)
	})
	return cmp.Or(text, "nothing that its spec states")
}

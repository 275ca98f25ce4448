package permissions

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

func TestMissingPermissionAffectsJustTheObjectsThatNeedIt(t *testing.T) {
	decode := func(manifest string, object client.Object) client.Object {
		if err := yaml.Unmarshal([]byte(manifest), object); err != nil {
			t.Fatal(err)
		}
		object.SetNamespace("team")
		return object
	}
	cluster := func(spec string) client.Object { return decode("spec: {"+spec+"}", &apiclient.RayCluster{}) }
	const native = "{metadata: {annotations: {raykeeper.io/autoscaler: native}}, spec: {enableInTreeAutoscaling: true}}"
	objects := map[string]client.Object{
		"plain":     cluster(""),
		"sidecar":   cluster("enableInTreeAutoscaling: true"),
		"native":    decode(native, &apiclient.RayCluster{}),
		"exposed":   cluster("headGroupSpec: {enableIngress: true}"),
		"redis":     cluster("gcsFaultToleranceOptions: {redisAddress: redis}, authOptions: {mode: token}"),
		"embedded":  cluster("gcsFaultToleranceOptions: {backend: rocksdb}, networkPolicy: {}"),
		"encrypted": cluster("tlsOptions: {enabled: true}"),
		"foreign":   cluster("managedBy: kueue.x-k8s.io/multikueue"),
		"job":       decode("spec: {submissionMode: HTTPMode, rayClusterSpec: {}}", &apiclient.RayJob{}),
		"submitted": decode("spec: {rayClusterSpec: {}}", &apiclient.RayJob{}),
		"service":   decode("spec: {}", &apiclient.RayService{}),
		"cron":      decode("spec: {jobTemplate: {clusterSelector: {a: b}}}", &apiclient.RayCronJob{}),
	}
	for taken, want := range map[string]string{
		"patch pods":                    "cron embedded encrypted exposed job native plain redis service sidecar submitted",
		"create roles":                  "sidecar",
		"delete ingresses":              "exposed",
		"create secrets":                "encrypted redis",
		"create persistentvolumeclaims": "embedded",
		"delete networkpolicies":        "embedded",
		"delete issuers":                "encrypted",
		"delete rayjobs":                "cron job submitted",
		"list jobs":                     "cron submitted",
		"update rayservices/finalizers": "service",
		"create rayjobs":                "cron",
		"patch events":                  "",
	} {
		for namespace, want := range map[string]string{"": want, "team": want, "other": ""} {
			missing := slices.DeleteFunc(rbac.Install{Namespaces: []string{namespace}}.Needs(), func(n rbac.Need) bool {
				return n.Verb+" "+n.Resource != taken
			})
			affected := slices.DeleteFunc(slices.Sorted(maps.Keys(objects)), func(name string) bool {
				return len(Affecting(missing, objects[name])) == 0
			})
			if got := strings.Join(affected, " "); got != want {
				t.Errorf("%s in namespace %q:\n got %s\nwant %s", taken, namespace, got, want)
			}
		}
	}
}

package validate

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/featuregate"
)

func aboutGates(errs field.ErrorList) field.ErrorList {
	return slices.DeleteFunc(errs, func(err *field.Error) bool { return !strings.Contains(err.Detail, "--feature-gates") })
}

func TestGatedFieldsInEveryKind(t *testing.T) {
	for _, tc := range []struct {
		gate featuregate.Gate
		manifest
		field string
	}{
		{featuregate.NetworkPolicy, manifest{spec: "networkPolicy: {}"}, "networkPolicy"},
		{featuregate.MutualTLS, manifest{spec: "tlsOptions: {enabled: true}"}, "tlsOptions"},
		{featuregate.HistoryServer, manifest{spec: "historyServerOptions: {}"}, "historyServerOptions"},
		{featuregate.EmbeddedStorage, manifest{spec: "gcsFaultToleranceOptions: {backend: rocksdb}"}, "gcsFaultToleranceOptions.backend"},
		{featuregate.JobDeletionPolicy, manifest{group: "suspend: true"}, "workerGroupSpecs[0].suspend"},
	} {
		c, off := tc.cluster(t), desired.Options{Gates: featuregate.Set{tc.gate: false}}
		job := rayv1.RayJobSpec{RayClusterSpec: &c.Spec}
		svc := &rayv1.RayService{Spec: rayv1.RayServiceSpec{RayClusterConfig: c.Spec}}
		cronJob := &rayv1.RayCronJob{Spec: rayv1.RayCronJobSpec{JobTemplate: job}}
		expect(t, tc, aboutGates(ClusterUnder(c, desired.Options{})), "")
		expect(t, tc, ClusterUnder(manifest{}.cluster(t), off), "")
		expect(t, tc, aboutGates(ClusterUnder(c, off)), "spec."+tc.field)
		expect(t, tc, aboutGates(JobUnder(&rayv1.RayJob{Spec: job}, off)), "spec.rayClusterSpec."+tc.field)
		expect(t, tc, aboutGates(ServiceUnder(svc, off)), "spec.rayClusterConfig."+tc.field)
		expect(t, tc, CronJobGates(cronJob, off.Gates), "spec.jobTemplate.rayClusterSpec."+tc.field)
	}
}

func TestGatedIncrementalUpgrade(t *testing.T) {
	off := desired.Options{Gates: featuregate.Set{featuregate.IncrementalUpgrade: false}}
	for kind, want := range map[rayv1.ServiceUpgradeType]string{
		rayv1.ServiceUpgradeIncremental: "spec.upgradeStrategy.type",
		rayv1.ServiceUpgradeNewCluster:  "",
	} {
		service := &rayv1.RayService{Spec: rayv1.RayServiceSpec{UpgradeStrategy: &rayv1.ServiceUpgradeStrategy{Type: kind}}}
		expect(t, kind, aboutGates(ServiceUnder(service, off)), want)
	}
}

package validate

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
	"github.com/raykeeper/raykeeper/internal/model/canary"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/featuregate"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray/serveconfig"
)

// ServiceUnder returns the reasons for an operator with these settings to refuse a RayService.
func ServiceUnder(svc *rayv1.RayService, o desired.Options) field.ErrorList {
	spec := newSpec()
	c := newClusterCheck(embeddedCluster(svc), spec.field("rayClusterConfig"))
	gates{o.Gates}.need(featuregate.IncrementalUpgrade, rayspec.Incremental(svc), spec.field("upgradeStrategy", "type"))
	gates{o.Gates}.checkCluster(&c.Spec, c.place)
	checkOwnerName(svc.Name, spec)
	spec.refuse(annotation.Errors(annotation.RayService, svc.Annotations)...)
	checkUpgrade(svc, spec)
	checkHold(svc, spec)
	c.checkForService()
	checkServeService(svc, spec.field("serveService"))
	if _, err := serveconfig.Parse(svc.Spec.ServeConfigV2); err != nil && !serveconfig.Absent(svc.Spec.ServeConfigV2) {
		spec.field("serveConfigV2").invalid(omitted, err.Error())
	}
	checkGang(&svc.ObjectMeta, o, spec)
	return spec.errors()
}

// InitializingTimeout returns how long the service may take to serve for the first time, or 0 if
// its annotation is absent or invalid.
func InitializingTimeout(svc *rayv1.RayService) time.Duration {
	return annotation.ParseDuration(svc.Annotations[rayv1.AnnotationInitializingTimeout])
}

func checkUpgrade(svc *rayv1.RayService, spec place) {
	strategy, path := svc.Spec.UpgradeStrategy, spec.field("upgradeStrategy")
	if strategy != nil && strategy.Type != "" {
		checkChoice(path.field("type"), strategy.Type,
			rayv1.ServiceUpgradeNewCluster, rayv1.ServiceUpgradeIncremental, rayv1.ServiceUpgradeNone)
	}
	if !rayspec.Incremental(svc) {
		return
	}
	if !rayspec.Autoscaled(&svc.Spec.RayClusterConfig) {
		spec.field("rayClusterConfig", "enableInTreeAutoscaling").require(
			"an incremental upgrade grows one cluster as it shrinks the other; set it to true, or use the NewCluster strategy")
	}
	checkPace(strategy.ClusterUpgradeOptions, path.field("clusterUpgradeOptions"))
}

func checkHold(svc *rayv1.RayService, spec place) {
	percent, holds := canary.HoldAt(svc)
	if holds && percent > 0 && !rayspec.Incremental(svc) {
		spec.refuse(field.Invalid(annotation.Path(rayv1.AnnotationHoldAt), svc.Annotations[rayv1.AnnotationHoldAt],
			`only an incremental upgrade can split traffic; use "0", or the strategy `+string(rayv1.ServiceUpgradeIncremental)))
	}
}

func checkPace(options *rayv1.ClusterUpgradeOptions, path place) {
	if options == nil {
		path.require("an incremental upgrade needs gatewayClassName, stepSizePercent and intervalSeconds; set them")
		return
	}
	if len(validation.IsDNS1123Subdomain(options.GatewayClassName)) > 0 {
		path.field("gatewayClassName").invalid(options.GatewayClassName,
			"must name a GatewayClass; kubectl get gatewayclass lists them")
	}
	surge := ptr.Deref(options.MaxSurgePercent, 100)
	if surge < 1 || surge > 100 {
		path.field("maxSurgePercent").invalid(surge, "must be from 1 to 100, or an upgrade could not proceed")
		surge = 100
	}
	if step := options.StepSizePercent; step < 1 || step > surge {
		path.field("stepSizePercent").invalidf(step, "must be from 1 to maxSurgePercent (%d)", surge)
	}
	if options.IntervalSeconds < 1 {
		path.field("intervalSeconds").invalid(options.IntervalSeconds, "must be 1 or more")
	}
}

func (c clusterCheck) checkForService() {
	c.check()
	c.forbidUpgradeType("the RayService replaces its clusters itself; remove the field, and see spec.upgradeStrategy")
	c.forbidKubernetesTokens("Serve cannot be configured with a Kubernetes token; remove the field")
	if custom := c.Spec.HeadGroupSpec.HeadService; custom != nil && custom.Name != "" {
		c.head.field("headService", "metadata", "name").forbid(
			"two clusters cannot share a name in an upgrade; remove it, and reach the head at " + shortened(c.Name) + "-head-svc")
	}
	c.checkDashboard("Serve applications")
}

func checkServeService(svc *rayv1.RayService, path place) {
	custom := svc.Spec.ServeService
	if custom == nil || rayspec.Incremental(svc) {
		return
	}
	known := len(path.errs)
	checkCustomService(custom, path)
	if custom.Name == svc.Name+"-head-svc" {
		path.field("metadata", "name").invalid(custom.Name, "is the name of the head Service; choose a different name")
	}
	if len(path.errs) > known {
		return
	}
	taken := map[string]string{}
	for _, p := range desired.ServiceServeService(svc, newCluster(svc)).Spec.Ports {
		number := fmt.Sprint(p.Port, p.Protocol)
		if other, clash := taken[number]; clash {
			path.field("spec", "ports").invalidf(p.Port,
				"would be the number of both %q and %q; change one", other, p.Name)
		}
		taken[number] = p.Name
	}
}

// newCluster is the cluster that the service would start now.
func newCluster(svc *rayv1.RayService) *rayv1.RayCluster {
	return desired.WithServeProxy(desired.ServiceCluster(svc, svc.Name), svc)
}

// embeddedCluster views the service's cluster config as a RayCluster. It is no copy, so it must not be changed.
func embeddedCluster(svc *rayv1.RayService) *rayv1.RayCluster {
	return &rayv1.RayCluster{ObjectMeta: svc.ObjectMeta, Spec: svc.Spec.RayClusterConfig}
}

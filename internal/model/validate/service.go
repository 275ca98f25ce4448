package validate

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray/serveconfig"
)

var upgradeTypes = []rayv1.ServiceUpgradeType{
	rayv1.ServiceUpgradeNewCluster, rayv1.ServiceUpgradeIncremental, rayv1.ServiceUpgradeNone,
}

// Service returns the reasons to refuse a RayService.
func Service(svc *rayv1.RayService) field.ErrorList {
	spec := field.NewPath("spec")
	errs := ownerName(svc.Name)
	errs.add(
		annotation.Errors(annotation.RayService, svc.Annotations),
		upgradeErrors(svc, spec),
		serviceClusterErrors(svc, spec.Child("rayClusterConfig")),
		serveServiceErrors(svc, spec.Child("serveService")),
	)
	if _, err := serveconfig.Parse(svc.Spec.ServeConfigV2); err != nil && !serveconfig.Absent(svc.Spec.ServeConfigV2) {
		errs.invalid(spec.Child("serveConfigV2"), omitted, err.Error())
	}
	return bounded(errs)
}

// InitializingTimeout returns how long the service may take to serve for the first time, or 0 if
// its annotation is absent or invalid.
func InitializingTimeout(svc *rayv1.RayService) time.Duration {
	return annotation.ParseDuration(svc.Annotations[rayv1.AnnotationInitializingTimeout])
}

func upgradeErrors(svc *rayv1.RayService, spec *field.Path) (errs errorList) {
	strategy, path := svc.Spec.UpgradeStrategy, spec.Child("upgradeStrategy")
	if strategy != nil && strategy.Type != "" && !slices.Contains(upgradeTypes, strategy.Type) {
		return errorList{field.NotSupported(path.Child("type"), string(strategy.Type), upgradeTypes)}
	}
	if !rayspec.Incremental(svc) {
		return nil
	}
	if !rayspec.Autoscaled(&svc.Spec.RayClusterConfig) {
		errs.require(spec.Child("rayClusterConfig", "enableInTreeAutoscaling"),
			"an incremental upgrade grows one cluster as it shrinks the other; set it to true, or use the NewCluster strategy")
	}
	return append(errs, paceErrors(strategy.ClusterUpgradeOptions, path.Child("clusterUpgradeOptions"))...)
}

func paceErrors(options *rayv1.ClusterUpgradeOptions, path *field.Path) (errs errorList) {
	if options == nil {
		return errorList{field.Required(path,
			"an incremental upgrade needs gatewayClassName, stepSizePercent and intervalSeconds; set them")}
	}
	if len(validation.IsDNS1123Subdomain(options.GatewayClassName)) > 0 {
		errs.invalid(path.Child("gatewayClassName"), options.GatewayClassName,
			"must name a GatewayClass; kubectl get gatewayclass lists them")
	}
	surge := ptr.Deref(options.MaxSurgePercent, 100)
	if surge < 1 || surge > 100 {
		errs.invalid(path.Child("maxSurgePercent"), surge, "must be from 1 to 100, or an upgrade could not proceed")
		surge = 100
	}
	if step := options.StepSizePercent; step < 1 || step > surge {
		errs.invalidf(path.Child("stepSizePercent"), step, "must be from 1 to maxSurgePercent (%d)", surge)
	}
	if options.IntervalSeconds < 1 {
		errs.invalid(path.Child("intervalSeconds"), options.IntervalSeconds, "must be 1 or more")
	}
	return errs
}

func serviceClusterErrors(svc *rayv1.RayService, path *field.Path) errorList {
	spec := &svc.Spec.RayClusterConfig
	head, at := &spec.HeadGroupSpec, path.Child("headGroupSpec")
	errs := errorList(ClusterSpec(spec, svc.Annotations, path))
	if setsUpgradeType(spec) {
		errs.forbid(path.Child("upgradeStrategy", "type"),
			"the RayService replaces its clusters itself; remove the field, and see spec.upgradeStrategy")
	}
	if spec.AuthOptions != nil && ptr.Deref(spec.AuthOptions.EnableK8sTokenAuth, false) {
		errs.forbid(path.Child("authOptions", "enableK8sTokenAuth"),
			"Serve cannot be configured with a Kubernetes token; remove the field")
	}
	if head.HeadService != nil && head.HeadService.Name != "" {
		errs.forbid(at.Child("headService", "metadata", "name"),
			"two clusters cannot share a name in an upgrade; remove it, and reach the head at "+shortened(svc.Name)+"-head-svc")
	}
	return append(errs, dashboardErrors(spec, path, "Serve applications")...)
}

func serveServiceErrors(svc *rayv1.RayService, path *field.Path) errorList {
	custom := svc.Spec.ServeService
	if custom == nil || rayspec.Incremental(svc) {
		return nil
	}
	errs := customServiceErrors(custom, desired.CustomServePorts(svc), path)
	if custom.Name == svc.Name+"-head-svc" {
		errs.invalid(path.Child("metadata", "name"), custom.Name,
			"is the name of the head Service; choose a different name")
	}
	if len(errs) > 0 {
		return errs
	}
	taken := map[string]string{}
	for _, p := range desired.ServiceServeService(svc, newCluster(svc), desired.Options{}).Spec.Ports {
		number := fmt.Sprint(p.Port, p.Protocol)
		if other, clash := taken[number]; clash {
			errs.invalidf(path.Child("spec", "ports"), p.Port,
				"would be the number of both %q and %q; change one", other, p.Name)
		}
		taken[number] = p.Name
	}
	return errs
}

// newCluster is the cluster that the service would start now.
func newCluster(svc *rayv1.RayService) *rayv1.RayCluster {
	return desired.WithServeProxy(desired.ServiceCluster(svc, svc.Name), svc)
}

// embeddedCluster views the service's cluster config as a RayCluster. It is no copy, so it must not be changed.
func embeddedCluster(svc *rayv1.RayService) *rayv1.RayCluster {
	return &rayv1.RayCluster{ObjectMeta: svc.ObjectMeta, Spec: svc.Spec.RayClusterConfig}
}

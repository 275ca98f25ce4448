package reconcile

import (
	"context"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/permissions"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// conditions returns an editor for the conditions of a status that this pass is building.
func (p *Pass) conditions(status any) diagnose.Conditions {
	return diagnose.ConditionsOf(p.object, conditionsOf(status), p.Now)
}

// Report is the only writer of status. It takes a pointer to a new status of the object's kind, adds
// the permissions that the object waits for, and stores it if it differs from the object's own.
// stored is false if nothing changed, or if the object has changed meanwhile and another pass follows.
// The object keeps its old status, for the caller to compare.
func (p *Pass) Report(ctx context.Context, status any) (stored bool, err error) {
	p.reported = true
	if p.permissionsChecked {
		p.showPermissions(ctx, p.conditions(status))
	}
	if equality.Semantic.DeepEqual(statusOf(p.object), status) {
		return false, nil
	}
	var written any
	switch s := status.(type) {
	case *rayv1.RayClusterStatus:
		s.LastUpdateTime = &metav1.Time{Time: p.Now}
	case *rayv1.RayServiceStatus:
		s.LastUpdateTime = &metav1.Time{Time: p.Now}
	default:
		written = status
	}
	err = p.Client.PatchStatus(ctx, p.object, status)
	if apiclient.Overtaken(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("storing the status: %w", err)
	}
	p.memory.written = written
	return true, nil
}

// restorePruned puts back what KubeRay's CRDs prune from a status, which every pass would else write again.
func (p *Pass) restorePruned() {
	if p.memory.written == nil || len(*conditionsOf(statusOf(p.object))) > 0 {
		return
	}
	switch written := p.memory.written.(type) {
	case *rayv1.RayJobStatus:
		status := &p.object.(*apiclient.RayJob).Status
		status.Conditions, status.LastFailure = written.Conditions, written.LastFailure
	case *rayv1.RayCronJobStatus:
		status := &p.object.(*apiclient.RayCronJob).Status
		status.Conditions, status.ObservedGeneration = written.Conditions, written.ObservedGeneration
		status.ActiveSchedule = written.ActiveSchedule
	}
}

// missingPermissions names those that this object needs and the operator lacks, or returns nil. It is asked
// late, since a controller may edit its copy of the object to match what runs.
func (p *Pass) missingPermissions() *diagnose.Finding {
	return permissions.Explain(permissions.Affecting(p.missing, p.object))
}

// showPermissions writes its event before the status is stored, since that may be what is not permitted.
func (p *Pass) showPermissions(ctx context.Context, conditions diagnose.Conditions) {
	var missing diagnose.Finding
	finding := p.missingPermissions()
	if finding != nil {
		missing = *finding
		shown := meta.FindStatusCondition(*conditions.List, rayv1.ConditionPermissionsGranted)
		if missing != p.memory.announced && (shown == nil || shown.Message != diagnose.Clip(missing.String(), diagnose.MaxMessage)) {
			p.Warn(ctx, missing.Reason, "%s", missing)
		}
	}
	p.memory.announced = missing
	conditions.Show(rayv1.ConditionPermissionsGranted, false, finding)
}

// reportPermissions is the report of a pass that ended before the controller's own. If a 403 ended
// it, Ready gives the missing permissions as the cause.
func (p *Pass) reportPermissions(ctx context.Context, forbidden bool) error {
	missing := p.missingPermissions()
	shown := meta.FindStatusCondition(*conditionsOf(statusOf(p.object)), rayv1.ConditionPermissionsGranted)
	if (missing == nil && shown == nil) || !p.permissionsChecked {
		return nil
	}
	status := statusOf(p.object.DeepCopyObject().(client.Object))
	conditions := p.conditions(status)
	// A cluster that runs is no less ready because the operator cannot look after it.
	if forbidden && missing != nil && !conditions.IsTrue(rayv1.ConditionReady) {
		conditions.NotReady(*missing)
	}
	if _, err := p.Report(ctx, status); !apierrors.IsForbidden(err) {
		return err
	}
	return nil
}

// statusOf returns a pointer to the status of an object of one of the four kinds.
func statusOf(object client.Object) any { return fieldOf(object, "Status") }

func conditionsOf(status any) *[]metav1.Condition {
	return fieldOf(status, "Conditions").(*[]metav1.Condition)
}

func fieldOf(pointer any, name string) any {
	return reflect.ValueOf(pointer).Elem().FieldByName(name).Addr().Interface()
}

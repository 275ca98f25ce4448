package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/canary"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/task/lifecycle"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
)

// upgradeOf names the cluster that the service moves to, or has moved to last.
func upgradeOf(service *rayv1.RayService) string {
	return cmp.Or(service.Status.PendingServiceStatus.RayClusterName, service.Status.ActiveServiceStatus.RayClusterName)
}

// changes reports whether a way to steer would have any effect now.
func changes(o *object, way lifecycle.Steer) bool {
	record, _, err := way(o.service, o.previous)
	return err == nil && record != canary.RecordOf(o.service)
}

// steer refuses if the service has gone on to another upgrade than the one that the person saw.
func steer(way lifecycle.Steer) func(*visit, *object) (notice, next string, err error) {
	return func(v *visit, o *object) (notice, next string, err error) {
		ifSame := func(now *rayv1.RayService, previous string) (canary.Record, string, error) {
			if now.UID != o.UID || upgradeOf(now) != v.r.PostFormValue("upgrade") {
				return canary.Record{}, "", errors.New("the service has gone on to another upgrade, so nothing was done")
			}
			return way(now, previous)
		}
		result, err := lifecycle.SteerUpgrade(v.ctx(), v.client, o.key(), ifSame)
		return fmt.Sprintf("Service %s %s.", o.Name, result), "", err
	}
}

// oldCluster names the cluster that an upgrade leaves.
func oldCluster(o *object) string {
	if o.service.Status.PendingServiceStatus.RayClusterName != "" {
		return o.service.Status.ActiveServiceStatus.RayClusterName
	}
	return o.previous
}

func askPromote(_ context.Context, _ *visit, o *object) (pages.Question, error) {
	_, result, err := lifecycle.Promote(o.service, o.previous)
	return pages.Question{
		Title: "Promote the upgrade of " + o.String() + "?", Text: fmt.Sprintf("The service %s.", result),
		Heading: "Once all traffic has moved, this ends", Ends: []string{"cluster " + oldCluster(o) + ", after its requests have finished"},
	}, err
}

func askAbort(_ context.Context, _ *visit, o *object) (pages.Question, error) {
	_, result, err := lifecycle.Abort(o.service, o.previous)
	q := pages.Question{
		Title: "Abort the upgrade of " + o.String() + "?",
		Text:  fmt.Sprintf("The service %s, and stays there until its spec is edited.", result),
	}
	for _, c := range servingClusters(o.service) {
		if c.RayClusterName == upgradeOf(o.service) {
			q.Ends = []string{fmt.Sprintf("cluster %s, which has %d%% of the traffic", c.RayClusterName, c.traffic)}
		}
	}
	q.Confirm.Label = "Abort upgrade"
	return q, err
}

func workOfService(service *rayv1.RayService) (work []string) {
	for _, name := range slices.Sorted(maps.Keys(service.Status.ActiveServiceStatus.ApplicationStatuses)) {
		work = append(work, fmt.Sprintf("application %s, and its requests to %s", name,
			diagnose.Count(int(service.Status.NumServeEndpoints), "endpoint")))
	}
	work = someWork(work)
	for _, name := range portforward.Clusters(service) {
		work = append(work, "cluster "+name)
	}
	return work
}

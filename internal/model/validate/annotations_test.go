package validate

import (
	"slices"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

func TestAnnotationsWithoutEffectAreWarnedOfOnce(t *testing.T) {
	for key, warned := range map[string][]annotation.Kind{
		"raykeeper.io/typo":          {annotation.RayCluster, annotation.RayJob, annotation.RayService, annotation.RayCronJob},
		rayv1.AnnotationAutoscaler:   nil,
		rayv1.AnnotationLogTail:      {annotation.RayCluster, annotation.RayService},
		rayv1.AnnotationMatchSize:    {annotation.RayCluster, annotation.RayJob, annotation.RayCronJob},
		rayv1.AnnotationHistoryLimit: {annotation.RayCluster, annotation.RayJob, annotation.RayService},
		rayv1.AnnotationRetireAt:     nil,
	} {
		m := manifest{meta: "annotations: {" + key + ": native}", spec: autoscaling, head: "rayStartParams: {num-cpus: '1'}"}
		m.group = m.head
		job, svc := jobWith(t, "", m), serviceManifest{manifest: m}.service(t)
		cronJob := &rayv1.RayCronJob{ObjectMeta: job.ObjectMeta, Spec: rayv1.RayCronJobSpec{JobTemplate: job.Spec}}
		for kind, notes := range map[annotation.Kind][]Note{
			annotation.RayCluster: Warnings(m.cluster(t)),
			annotation.RayJob:     JobWarnings(job),
			annotation.RayService: ServiceWarnings(svc),
			annotation.RayCronJob: CronJobWarnings(cronJob),
			"job's cluster":       Warnings(desired.JobCluster(job, "c", desired.Options{})),
			"service's cluster":   Warnings(desired.ServiceCluster(svc, "c")),
		} {
			want := ""
			if slices.Contains(warned, kind) {
				want = annotation.Path(key).String()
			}
			t.Run(string(kind), func(t *testing.T) { expectNotes(t, m, notes, want) })
		}
	}
}

func TestAnnotationsOfAPodTemplate(t *testing.T) {
	m := manifest{template: "annotations: {raykeeper.io/autoscaler: native, raykeeper.io/ray-container: ray}"}
	expectNotes(t, m, Warnings(m.cluster(t)), atHead+"template.metadata.annotations[raykeeper.io/autoscaler]")
}

func TestAValueIsRefusedOnlyWhereItIsRead(t *testing.T) {
	const autoscaler, logTail = "metadata.annotations[raykeeper.io/autoscaler]", "metadata.annotations[raykeeper.io/log-tail]"
	m := manifest{meta: "annotations: {raykeeper.io/autoscaler: x, raykeeper.io/log-tail: x, raykeeper.io/typo: x}"}
	job := jobWith(t, "", m)
	cronJob := &rayv1.RayCronJob{ObjectMeta: job.ObjectMeta, Spec: rayv1.RayCronJobSpec{Schedule: "@daily", JobTemplate: job.Spec}}
	expect(t, "cluster", Cluster(m.cluster(t)), autoscaler)
	expect(t, "job", Job(job), logTail+" "+autoscaler)
	expect(t, "job on a shared cluster", Job(jobWith(t, onShared, m)), logTail)
	expect(t, "service", serviceErrors(serviceManifest{manifest: m}.service(t)), autoscaler)
	expect(t, "cron job", CronJob(cronJob), logTail+" "+autoscaler)
}

func TestOwnersHandDownWhatTheTableSays(t *testing.T) {
	for _, entry := range annotation.Table {
		m := manifest{meta: "annotations: {" + entry.Key + ": x}"}
		job := jobWith(t, "", m)
		handedDown := map[annotation.Kind]map[string]string{
			annotation.RayJob:     desired.JobCluster(job, "c", desired.Options{}).Annotations,
			annotation.RayService: desired.ServiceCluster(serviceManifest{manifest: m}.service(t), "c").Annotations,
			annotation.RayCronJob: desired.InheritedFromCron(&rayv1.RayCronJob{ObjectMeta: job.ObjectMeta}),
		}
		for _, owner := range entry.Via {
			if handedDown[owner][entry.Key] != "x" {
				t.Errorf("a %s does not hand down %s", owner, entry.Key)
			}
		}
	}
}

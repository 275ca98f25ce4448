package scale

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// contested holds one cluster. Another writer stores each of rivals just before a patch arrives.
type contested struct {
	client.Client
	stored string
	rivals []string
	refuse bool
}

func (c *contested) GroupVersionKindFor(o runtime.Object) (schema.GroupVersionKind, error) {
	return o.GetObjectKind().GroupVersionKind(), nil
}

func (c *contested) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	return into.(*unstructured.Unstructured).UnmarshalJSON([]byte(c.stored))
}

func (c *contested) Patch(_ context.Context, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
	if len(c.rivals) > 0 {
		c.stored, c.rivals = c.rivals[0], c.rivals[1:]
	}
	data, err := patch.Data(object)
	steps, malformed := jsonpatch.DecodePatch(data)
	if err := errors.Join(err, malformed); err != nil {
		return err
	}
	result, err := steps.Apply([]byte(c.stored))
	if err != nil || c.refuse {
		return apierrors.NewInvalid(schema.GroupKind{Kind: "RayCluster"}, "demo", nil)
	}
	c.stored = string(result)
	return nil
}

func TestApplyBesideAnotherWriter(t *testing.T) {
	version := func(generation int, groups ...string) string {
		return fmt.Sprintf(`{"apiVersion":"ray.io/v1","kind":"RayCluster",`+
			`"metadata":{"name":"demo","uid":"u","generation":%d},"spec":{"workerGroupSpecs":[%s]}}`,
			generation, strings.Join(groups, ","))
	}
	const (
		ours    = `{"groupName":"a","replicas":1,"future":true}`
		other   = `{"groupName":"b","replicas":1}`
		lowered = `{"groupName":"a","replicas":1,"maxReplicas":2}`
	)
	for name, test := range map[string]struct {
		server    contested
		want, err string
	}{
		"the group moved": {contested{rivals: []string{version(2, other, ours)}},
			version(2, other, `{"groupName":"a","replicas":3,"future":true}`), ""},
		"its bound fell": {contested{rivals: []string{version(2, lowered)}}, version(2, lowered), "above the maximum"},
		"a real refusal": {contested{refuse: true}, version(1, ours), "is invalid"},
	} {
		server := &test.server
		server.stored = version(1, ours)
		_, err := Apply(t.Context(), server, client.ObjectKey{Name: "demo"}, Scale{Group: "a", Replicas: new(int32(3))}.Plan)
		rightError := (err == nil) == (test.err == "") && strings.Contains(fmt.Sprint(err), test.err)
		if !rightError || !jsonpatch.Equal([]byte(server.stored), []byte(test.want)) {
			t.Errorf("%s: returned %v and left %s", name, err, server.stored)
		}
	}
}

func TestEditThatKueueWouldAnswerByDeletingAllPods(t *testing.T) {
	for name, tc := range map[string]struct {
		scale      Scale
		annotation string
		refused    bool
	}{
		"a new size":        {Scale{Replicas: new(int32(3))}, "other", true},
		"a new bound":       {Scale{Max: new(int32(3))}, "other", false},
		"an elastic one":    {Scale{Replicas: new(int32(3))}, rayspec.KueueElasticAnnotation, false},
		"one that's asleep": {Scale{Replicas: new(int32(3))}, rayv1.AnnotationSuspended, false},
	} {
		cluster := &rayv1.RayCluster{}
		cluster.Labels, cluster.Annotations = map[string]string{rayspec.KueueQueueLabel: "ray"}, map[string]string{tc.annotation: "true"}
		cluster.Spec.WorkerGroupSpecs = []rayv1.WorkerGroupSpec{{GroupName: "a", Replicas: new(int32(2))}}
		if _, err := checkedPlan(cluster, tc.scale.Plan); (err != nil) != tc.refused {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

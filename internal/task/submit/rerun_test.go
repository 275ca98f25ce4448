package submit

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray"
)

func TestARerunRepeatsTheRequest(t *testing.T) {
	first := newTrial(t).plan
	var kept ray.Submission
	must(t, json.Unmarshal(first.Body, &kept))
	second, err := planAgain(new(rayv1.RayJob), &kept, false)
	must(t, err)
	var want, got map[string]any
	must(t, json.Unmarshal(first.Body, &want))
	must(t, json.Unmarshal(second.Body, &got))
	if got["submission_id"] == want["submission_id"] {
		t.Error("the id is the old one")
	}
	want["submission_id"] = second.Job.Spec.JobID
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %s after %s", second.Body, first.Body)
	}
}

func TestARerunNeedsTheSameFiles(t *testing.T) {
	for _, c := range []struct {
		env         string
		sameCluster bool
		packages    int
		err         string
	}{
		{env: `null`},
		{env: `{"working_dir": "https://example.com/a.zip"}`},
		{env: `{"working_dir": "gcs://a.zip", "py_modules": ["gcs://b.zip"]}`, sameCluster: true, packages: 2},
		{env: `{"py_modules": ["gcs://b.zip"]}`, err: "cannot be moved"},
		{env: `{"py_modules": ["gcs://b.whl"]}`, sameCluster: true, err: "may have replaced its wheel"},
	} {
		plan, err := planAgain(new(rayv1.RayJob), &ray.Submission{RuntimeEnv: []byte(c.env)}, c.sameCluster)
		refusedWell := err != nil && c.err != "" && strings.Contains(err.Error(), c.err)
		plannedWell := err == nil && c.err == "" && len(plan.Packages) == c.packages
		if !refusedWell && !plannedWell {
			t.Errorf("%s: got %+v, %v", c.env, plan, err)
		}
	}
}

func TestARefusalOffersOnlyAWholeEntrypoint(t *testing.T) {
	for recorded, want := range map[string]string{
		"python a.py && echo $HOME": "-- 'python a.py && echo $HOME'",
		"train --token [removed]":   "-- ENTRYPOINT\nOnly this much",
		"train a b c...":            "-- ENTRYPOINT\nOnly this much",
		"":                          "-- ENTRYPOINT",
	} {
		old := new(rayv1.RayJob)
		old.Annotations = map[string]string{rayv1.AnnotationEntrypoint: recorded}
		if got := submitAgain(old); !strings.Contains(got, want) {
			t.Errorf("%q: got %s", recorded, got)
		}
	}
}

package manifest

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// InNamespace puts content, which is o.Content or o.Written(), into its namespace by kubectl's rules:
// the file's own wins over a default, and must agree with one that is explicit.
func (o *Object) InNamespace(content map[string]any, namespace string, explicit bool) (*unstructured.Unstructured, error) {
	u := &unstructured.Unstructured{Object: content}
	if own := u.GetNamespace(); explicit && own != "" && own != namespace {
		return nil, fmt.Errorf("%s: %s is in the namespace %q, but --namespace is %q: drop one of them", o.File, o, own, namespace)
	}
	u.SetNamespace(cmp.Or(u.GetNamespace(), namespace))
	return u, nil
}

// OnlyRayJob returns the one object of the input as a new RayJob to submit. Errors call the input name.
func (in *Input) OnlyRayJob(name string) (*rayv1.RayJob, error) {
	if err := in.Err(); err != nil {
		return nil, err
	}
	if count := len(in.Objects) + in.Skipped; count != 1 {
		return nil, fmt.Errorf("%s holds %d objects, and must hold just one RayJob; create the others with kubectl apply", name, count)
	}
	for _, object := range in.Objects {
		if job, isJob := object.Typed.(*rayv1.RayJob); isJob {
			// The schema's default mode is meant for kubectl apply, so only a mode in the file counts.
			job.Spec.SubmissionMode = rayv1.SubmissionMode(object.root.child("spec").child("submissionMode").text())
			job.ResourceVersion, job.UID = "", ""
			return job, nil
		}
	}
	return nil, fmt.Errorf("%s holds no RayJob; to run on an existing cluster, write a RayJob with spec.clusterSelector", name)
}

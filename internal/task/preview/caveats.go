package preview

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// Caveats returns why the operator would not create all that Render gives, or not at once.
func Caveats(manifest *unstructured.Unstructured) (notes []string) {
	specs := [][]string{{"spec"}}
	if manifest.GetKind() == kindCronJob {
		specs = append(specs, []string{"spec", "jobTemplate"})
	}
	for _, path := range specs {
		spec, _, _ := unstructured.NestedMap(manifest.Object, path...)
		if spec["suspend"] == true {
			notes = append(notes, "it is suspended: these are its objects once it is resumed")
		}
		if manager := managedElsewhere(spec); manager != "" {
			notes = append(notes, manager+" manages it: these are its objects in the cluster that it is sent to")
		}
		if selector, _ := spec["clusterSelector"].(map[string]any); len(selector) > 0 {
			notes = append(notes, "it uses a cluster that is not read here: "+
				"a submitter is shown for one with the default ports, and no token or TLS")
		}
	}
	return notes
}

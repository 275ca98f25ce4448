package api

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/raykeeper/raykeeper/internal/server/signin"
	"github.com/raykeeper/raykeeper/internal/task/manifest"
)

var (
	// objectPath matches the path of a collection or of one object, and gives its namespace and its resource.
	objectPath = regexp.MustCompile(`^` + regexp.QuoteMeta(rayPath) + `namespaces/([^/]+)/([^/]+)(?:/[^/]*)?$`)
	// patchedTemplate matches the field as a key in JSON or YAML, or as the end of a path in a JSON patch.
	patchedTemplate = regexp.MustCompile(`["\s{,]` + fieldTemplate + `"?\s*:|/` + fieldTemplate + `"`)

	// clusterSpecs has, by resource, the path of the cluster's spec.
	clusterSpecs = map[string][]string{
		"rayclusters": {"spec"},
		"rayjobs":     {"spec", "rayClusterSpec"},
		"rayservices": {"spec", "rayClusterConfig"},
		"raycronjobs": {"spec", "jobTemplate", "rayClusterSpec"},
	}
)

// applyTemplates puts into the body of a write the compute templates that its groups name.
func applyTemplates(w http.ResponseWriter, r *http.Request, caller *signin.Caller) error {
	match := objectPath.FindStringSubmatch(r.URL.Path)
	writes := r.Method == http.MethodPost || r.Method == http.MethodPut || r.Method == http.MethodPatch
	if !writes || match == nil || clusterSpecs[match[2]] == nil {
		return nil
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, manifest.MaxDocumentBytes))
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return refuse(http.StatusRequestEntityTooLarge, "the body is over %d MiB, which Kubernetes refuses", manifest.MaxDocumentBytes>>20)
	} else if err != nil {
		return refuse(http.StatusBadRequest, "reading the body: %v", err)
	}
	switch mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); {
	case r.Method == http.MethodPatch && patchedTemplate.Match(body):
		return refuse(http.StatusUnprocessableEntity, "a PATCH cannot apply %s: send the whole object with PUT", fieldTemplate)
	case r.Method == http.MethodPatch:
	case mediaType != "application/json" && mediaType != "application/yaml":
		return refuse(http.StatusBadRequest, "Content-Type is %q: send application/json or application/yaml", mediaType)
	case bytes.Contains(body, []byte(fieldTemplate)):
		if body, err = withTemplates(r, caller, body, match[1], clusterSpecs[match[2]]); err != nil {
			return err
		}
		r.Header.Set("Content-Type", "application/json")
	}
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	return nil
}

func withTemplates(r *http.Request, caller *signin.Caller, body []byte, namespace string, specPath []string) (_ []byte, err error) {
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		body, err = yaml.YAMLToJSON(body)
	}
	var object map[string]any
	if err == nil {
		err = json.Unmarshal(body, &object)
	}
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the body is no object: %v", err)
	}
	core, err := corev1client.NewForConfig(caller.Config)
	if err != nil {
		return nil, err
	}
	for _, group := range templatedGroups(object, specPath) {
		name, _ := group.fields[fieldTemplate].(string)
		if name == "" || strings.ContainsAny(name, "/%") {
			return nil, refuse(http.StatusUnprocessableEntity, "%s.%s: give the name of a compute template", group.path, fieldTemplate)
		}
		stored, err := core.ConfigMaps(namespace).Get(r.Context(), name, metav1.GetOptions{})
		var template *computeTemplate
		switch {
		case apierrors.IsNotFound(err):
			err = fmt.Errorf("namespace %s has no ConfigMap of that name", namespace)
		case err != nil:
			return nil, fmt.Errorf("reading compute template %q: %w", name, err)
		default:
			template, err = readTemplate(stored)
		}
		if err == nil {
			err = template.applyTo(group.fields)
		}
		if err != nil {
			return nil, refuse(http.StatusUnprocessableEntity, "%s.%s %q: %v", group.path, fieldTemplate, name, err)
		}
	}
	return json.Marshal(object)
}

type group struct {
	path   string
	fields map[string]any
}

// templatedGroups returns the head and the worker groups that name a compute template.
func templatedGroups(object map[string]any, specPath []string) (groups []group) {
	found, _, _ := unstructured.NestedFieldNoCopy(object, specPath...)
	spec, _ := found.(map[string]any)
	add := func(path string, value any) {
		if fields, _ := value.(map[string]any); fields[fieldTemplate] != nil {
			groups = append(groups, group{strings.Join(specPath, ".") + "." + path, fields})
		}
	}
	add("headGroupSpec", spec["headGroupSpec"])
	workers, _ := spec["workerGroupSpecs"].([]any)
	for i, worker := range workers {
		add(fmt.Sprintf("workerGroupSpecs[%d]", i), worker)
	}
	return groups
}

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

const manifestStart = "" +
	`# raykeeper %s. The CRDs are too large for a plain apply: use kubectl apply --server-side -f install.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: raykeeper
`

// Helm does not manage what kubectl applies.
var helmLabels = regexp.MustCompile(`(?m)^ +(app\.kubernetes\.io/managed-by: "?Helm"?|helm\.sh/chart: .*)\n`)

// writeCharts renders the manifest from the packaged chart, so that the two cannot differ.
func (r release) writeCharts() error {
	helm := func(args ...string) ([]byte, error) { return run(nil, slices.Concat(strings.Fields(r.helm), args)...) }
	_, err := helm("package", "charts/raykeeper", "--destination", r.folder, "--version", r.version, "--app-version", r.version)
	if err != nil {
		return err
	}
	if _, err := helm("package", "charts/ray-cluster", "--destination", r.folder, "--version", r.version); err != nil {
		return err
	}
	values, err := imageValues(r.image)
	if err != nil {
		return err
	}
	chart := filepath.Join(r.folder, "raykeeper-"+r.version+".tgz")
	objects, err := helm(append([]string{"template", "raykeeper", chart, "--namespace", "raykeeper", "--include-crds"}, values...)...)
	if err != nil {
		return err
	}
	manifest := append(fmt.Appendf(nil, manifestStart, r.version), helmLabels.ReplaceAll(objects, nil)...)
	return os.WriteFile(filepath.Join(r.folder, "install.yaml"), manifest, 0o644)
}

// imageValues are Helm's arguments for an image, named as for make push. With no tag, the chart gives its own.
func imageValues(image string) ([]string, error) {
	if image == "" {
		return nil, nil
	}
	tag, err := name.NewTag(image, name.WithDefaultRegistry(""), name.WithDefaultTag(""))
	if err != nil || tag.RegistryStr() == "" {
		return nil, fmt.Errorf("the image %q is not of the form REGISTRY/NAME[:TAG]", image)
	}
	return []string{"--set-string", "image.repository=" + tag.Context().Name() + ",image.tag=" + tag.TagStr()}, nil
}

package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/raykeeper/raykeeper/internal/task/manifest"
	"github.com/raykeeper/raykeeper/internal/task/preview"
)

// previewFlags are what render and diff share: the files, and the operator's settings.
type previewFlags struct {
	files     []string
	recursive bool
	operator  preview.Operator
}

func addPreviewFlags(cmd *cobra.Command) *previewFlags {
	p := &previewFlags{}
	flags := cmd.Flags()
	flags.StringArrayVarP(&p.files, "filename", "f", nil, "a file, a directory, or - for standard input; may be repeated")
	flags.BoolVarP(&p.recursive, "recursive", "R", false, "also read the directories within a directory")
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json")
	p.operator.AddFlags(flags)
	return p
}

// read returns the operator's settings, and the ray.io objects of the files.
func (p *previewFlags) read(cmd *cobra.Command) (preview.Settings, []*manifest.Object, error) {
	settings, err := p.operator.Settings()
	if err != nil {
		return settings, nil, err
	}
	if len(p.files) == 0 {
		return settings, nil, errors.New("name a manifest with -f FILE, -f DIR or -f -")
	}
	in := manifest.Read(p.files, p.recursive, cmd.InOrStdin())
	err = in.Err()
	if err == nil && len(in.Objects) == 0 {
		err = fmt.Errorf("found no RayCluster, RayJob, RayService or RayCronJob in %s", strings.Join(p.files, ", "))
	}
	return settings, in.Objects, err
}

func renderCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render -f FILE",
		Short: "Print the objects that the operator would create, with no cluster",
		Long: fmt.Sprintf(`Print the objects that the operator would create for each RayCluster, RayJob, RayService and RayCronJob,
with one Pod for each group, and without the ControllerRevisions that record a spec.

Random parts of names are %s, UIDs are zeros, and secrets are %s.
The output is for reading and for policy checks, not for applying.`, preview.Suffix, preview.Redacted),
		Example: `  raykeeper render -f cluster.yaml
  raykeeper render -f job.yaml --batch-scheduler volcano --operator-env CLUSTER_DOMAIN=corp.example
  helm template my-app ./chart | raykeeper render -f - -o json`,
		Args: cobra.NoArgs,
	}
	flags, out := addPreviewFlags(cmd), addOutput(cmd, "yaml", "json", "name")
	namespace := cmd.Flags().StringP("namespace", "n", "", `namespace of the manifests that name none (default "default")`)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, objects, err := flags.read(cmd)
		if err != nil {
			return err
		}
		for _, object := range objects {
			err = errors.Join(err, object.Check(settings.Options).Err())
		}
		if err != nil {
			return err
		}
		var all []*unstructured.Unstructured
		for _, object := range objects {
			u, err := object.InNamespace(object.Content, cmp.Or(*namespace, "default"), *namespace != "")
			if err != nil {
				return err
			}
			rendered, err := preview.Render(u, settings)
			if err != nil {
				return fmt.Errorf("%s: %s: %w", object.File, object, err)
			}
			for _, note := range preview.Caveats(u) {
				cmd.PrintErrf("%s: %s\n", clean(object.String()), clean(note))
			}
			all = append(all, rendered...)
		}
		return printRendered(cmd, out, all)
	}
	return cmd
}

func printRendered(cmd *cobra.Command, out *output, objects []*unstructured.Unstructured) (err error) {
	if out.format == "json" {
		return out.print(objectList(objects))
	}
	for _, object := range objects {
		if out.format == "name" {
			err = printf(cmd, "%s/%s\n", object.GetKind(), object.GetName())
		} else {
			err = cmp.Or(printf(cmd, "---\n"), out.print(object))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

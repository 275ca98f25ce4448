// Package logs prints the log of a job, and saves the logs of Ray's Pods on this machine.
package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/exec"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
	"github.com/raykeeper/raykeeper/internal/task/wait"
	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

// AllNodes is the node type that selects every Pod.
const AllNodes = "all"

const (
	maxBytes   = 10 << 30
	maxEntries = 200_000
	// podsAtOnce is low, because every byte of the logs passes through the API server.
	podsAtOnce = 4
)

// Source is a Pod, and the directory of Ray's logs in it, if it runs Ray.
type Source struct {
	Pod *corev1.Pod
	Dir string
}

// RunsRay is false for a job's submitter.
func (s Source) RunsRay() bool { return s.Dir != "" }

// Sources returns the Pods of a RayCluster, RayJob or RayService.
func Sources(ctx context.Context, reader client.Reader, object client.Object, nodeType string) (sources []Source, err error) {
	add := func(labels client.MatchingLabels, dir string) error {
		var pods corev1.PodList
		err := reader.List(ctx, &pods, client.InNamespace(object.GetNamespace()), labels)
		for i := range pods.Items {
			if pod := &pods.Items[i]; !slices.ContainsFunc(sources, func(s Source) bool { return s.Pod.Name == pod.Name }) {
				sources = append(sources, Source{pod, dir})
			}
		}
		return err
	}
	for _, name := range portforward.Clusters(object) {
		var cluster rayv1.RayCluster
		key := client.ObjectKey{Namespace: object.GetNamespace(), Name: name}
		if err := reader.Get(ctx, key, &cluster); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		for _, kind := range []string{rayv1.NodeTypeHead, rayv1.NodeTypeWorker} {
			if nodeType != AllNodes && nodeType != kind {
				continue
			}
			labels := client.MatchingLabels{rayv1.LabelCluster: name, rayv1.LabelNodeType: kind}
			if err := add(labels, logDir(&cluster.Spec.HeadGroupSpec)); err != nil {
				return nil, err
			}
		}
	}
	if _, isJob := object.(*rayv1.RayJob); isJob && nodeType == AllNodes {
		err = add(client.MatchingLabels{batchv1.JobNameLabel: object.GetName()}, "")
	}
	return sources, err
}

// logDir returns Ray's log directory. The workers use the same path as the head.
func logDir(head *rayv1.HeadGroupSpec) string {
	env := map[string]string{}
	if containers := head.Template.Spec.Containers; len(containers) > 0 {
		for _, variable := range containers[0].Env {
			env[variable.Name] = variable.Value
		}
	}
	temp := path.Join(cmp.Or(env["RAY_TMPDIR"], env["TMPDIR"], "/tmp"), "ray")
	return path.Join(cmp.Or(shellword.Parse(head.RayStartParams["temp-dir"]).Text, temp), "session_latest/logs")
}

// Saver writes each Pod's logs into a directory of the Pod's name.
type Saver struct {
	Core corev1client.PodsGetter
	Pods portforward.Pods
	// Waiting gets the Pod that is being read, and Say what was saved of it. Note tells of what does not
	// exist, and Fail of what was not got: those two may quote the Pod. All are called concurrently.
	Waiting, Say, Note, Fail func(string)
}

// Save gets as much as it can, and fails if that is not all.
func (s Saver) Save(ctx context.Context, sources []Source, dir string) error {
	root, err := openDir(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	var group errgroup.Group
	var incomplete atomic.Int32
	group.SetLimit(podsAtOnce)
	for i, source := range sources {
		group.Go(func() error {
			name := source.Pod.Name
			s.Waiting(fmt.Sprintf("reading Pod %d of %d, %s", i+1, len(sources), name))
			saved := s.savePod(ctx, root, source)
			if ctx.Err() != nil {
				return fmt.Errorf("%w; %s holds what had arrived", wait.ErrInterrupted, dir)
			}
			s.Say(fmt.Sprintf("%s: %d files", filepath.Join(dir, name), saved.files))
			for _, note := range saved.notes {
				s.Note(name + ": " + note)
			}
			for _, err := range saved.errs {
				s.Fail(name + ": " + err.Error())
			}
			if len(saved.errs) > 0 {
				incomplete.Add(1)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil || incomplete.Load() == 0 {
		return err
	}
	return fmt.Errorf("the logs of %d of %d Pods are incomplete", incomplete.Load(), len(sources))
}

func openDir(dir string) (*os.Root, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, fmt.Errorf("%w; choose another --out-dir", err)
	}
	return os.OpenRoot(dir)
}

// result is what came of one Pod.
type result struct {
	files int
	notes []string
	errs  []error
}

func (s Saver) savePod(ctx context.Context, parent *os.Root, source Source) (saved result) {
	pod := source.Pod
	if err := parent.MkdirAll(pod.Name, 0o750); err != nil {
		return result{errs: []error{err}}
	}
	root, err := parent.OpenRoot(pod.Name)
	if err != nil {
		return result{errs: []error{err}}
	}
	defer func() { _ = root.Close() }()
	if ray := diagnose.RayContainer(pod); source.Dir != "" && (ray == nil || ray.State.Running == nil) {
		main := desired.RayContainer(pod).Name
		saved.notes = append(saved.notes, fmt.Sprintf("container %s is not running, so Ray's log directory cannot be read", main))
	} else if source.Dir != "" {
		// This comes first, so that no file in it can replace a container's output.
		if err := s.saveDir(ctx, root, source, &saved); err != nil {
			saved.errs = append(saved.errs, fmt.Errorf("reading %s: %w", source.Dir, err))
		}
	}
	s.saveOutputs(ctx, root, pod, &saved)
	return saved
}

func (s Saver) saveOutputs(ctx context.Context, root *os.Root, pod *corev1.Pod, saved *result) {
	save := func(name, container string, previous bool) error {
		options := &corev1.PodLogOptions{Container: container, Previous: previous}
		output, err := s.Core.Pods(pod.Namespace).GetLogs(pod.Name, options).Stream(ctx)
		if err != nil {
			return err
		}
		defer func() { _ = output.Close() }()
		err = write(root, name, output)
		if err == nil {
			saved.files++
		}
		return err
	}
	for _, status := range diagnose.Statuses(pod) {
		name := filepath.Join("containers", status.Name)
		if status.Name == desired.RayContainer(pod).Name {
			name = "stdout"
		}
		if status.State.Running != nil || status.State.Terminated != nil {
			if err := save(name+".log", status.Name, false); err != nil {
				saved.errs = append(saved.errs, fmt.Errorf("the output of container %s: %w", status.Name, err))
			}
		}
		if status.LastTerminationState.Terminated != nil {
			// The node may have dropped it.
			if err := save(name+".previous.log", status.Name, true); err != nil {
				saved.notes = append(saved.notes, fmt.Sprintf("the previous output of container %s: %v", status.Name, err))
			}
		}
	}
}

func (s Saver) saveDir(ctx context.Context, root *os.Root, source Source, saved *result) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	from := s.openTar(ctx, source)
	defer func() { _ = from.Close() }()
	files, skipped, err := unpack(root, from, limits{maxBytes, maxEntries})
	saved.files += files
	if len(skipped) > 0 {
		saved.notes = append(saved.notes, skippedNote(skipped))
	}
	if err != nil {
		return err
	}
	return awaitTar(from)
}

func skippedNote(skipped []string) string {
	return fmt.Sprintf("left out %d entries that are not plain files, have unsafe names or pass %d GiB, such as %q",
		len(skipped), maxBytes>>30, skipped[0])
}

func (s Saver) openTar(ctx context.Context, source Source) io.ReadCloser {
	from, to := io.Pipe()
	go func() { _ = to.CloseWithError(s.tar(ctx, source, to)) }()
	return from
}

// awaitTar reads the padding that follows an archive's end, and then the error of tar, if it failed.
func awaitTar(from io.Reader) error {
	_, err := io.Copy(io.Discard, io.LimitReader(from, 1<<20))
	return err
}

// tar writes an archive of the Pod's log directory.
func (s Saver) tar(ctx context.Context, source Source, to io.Writer) error {
	stderr := new(prefixWriter)
	command := []string{"tar", "-C", source.Dir, "-cf", "-", "."}
	err := s.Pods.Exec(ctx, source.Pod, desired.RayContainer(source.Pod).Name, command, to, stderr)
	exit, exited := errors.AsType[exec.CodeExitError](err)
	if !exited {
		return err
	}
	// GNU tar exits with 1 when a file grows as it is read, which logs do.
	message := strings.TrimSpace(stderr.String())
	if exit.Code == 1 && (strings.Contains(message, "as we read it") || strings.Contains(message, "before we read it")) {
		return nil
	}
	return fmt.Errorf("tar exited with %d: %s", exit.Code, message)
}

// prefixWriter keeps the first KiB that is written to it.
type prefixWriter struct{ strings.Builder }

func (w *prefixWriter) Write(data []byte) (int, error) {
	_, _ = w.Builder.Write(data[:min(len(data), max(0, 1<<10-w.Len()))])
	return len(data), nil
}

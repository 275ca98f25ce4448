package bundle

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/workqueue"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

const (
	logLines = 2000
	logBytes = 256 << 10
	// logRead bounds what is read of one log, whose lines may be of any length.
	logRead    = 8 << 20
	mostLogs   = 100
	logsAtOnce = 4
)

// source is one run of one container.
type source struct {
	pod       *corev1.Pod
	container string
	previous  bool
	operator  bool
}

// rank puts first what a bug report needs most.
func (s source) rank() int {
	switch {
	case s.operator:
		return 0
	case s.pod.Labels[rayv1.LabelNodeType] != rayv1.NodeTypeWorker:
		return 1
	case !diagnose.PodReady(s.pod):
		return 2
	}
	return 3
}

func (s source) name() string {
	name := path.Join(s.pod.Namespace, "logs", s.pod.Name, s.container)
	if s.previous {
		name += ".previous"
	}
	return name + ".log"
}

// readLogs reads the logs of the saved Pods. The first so many of c.objects are the operators'.
func (c *collection) readLogs(ctx context.Context, operators int) {
	var sources []source
	for i, o := range c.objects {
		var pod corev1.Pod
		if o.GetKind() != "Pod" || runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &pod) != nil {
			continue
		}
		for _, status := range diagnose.Statuses(&pod) {
			if status.State.Waiting == nil {
				sources = append(sources, source{&pod, status.Name, false, i < operators})
			}
			if status.LastTerminationState.Terminated != nil {
				sources = append(sources, source{&pod, status.Name, true, i < operators})
			}
		}
	}
	slices.SortStableFunc(sources, func(a, b source) int { return cmp.Compare(a.rank(), b.rank()) })
	if more := len(sources) - mostLogs; more > 0 {
		sources = sources[:mostLogs]
		c.leftOut = append(c.leftOut, fmt.Sprintf("%d more logs: a bundle holds %d", more, mostLogs))
	}
	texts, errs := make([]string, len(sources)), make([]error, len(sources))
	workqueue.ParallelizeUntil(ctx, logsAtOnce, len(sources), func(i int) { texts[i], errs[i] = c.readLog(ctx, sources[i]) })
	for i, s := range sources {
		if errs[i] != nil {
			c.leaveOut(s.name(), errs[i])
			continue
		}
		if s.operator {
			texts[i] = onlyNamespaces(texts[i], c.namespaces())
		}
		c.logs = append(c.logs, file{s.name(), texts[i]})
	}
}

func (c *collection) readLog(ctx context.Context, s source) (string, error) {
	options := &corev1.PodLogOptions{Container: s.container, Previous: s.previous, TailLines: new(int64(logLines))}
	stream, err := c.client.CoreV1().Pods(s.pod.Namespace).GetLogs(s.pod.Name, options).Stream(ctx)
	if err != nil {
		return "", err
	}
	defer stream.Close()
	return tail(stream)
}

// tail cuts only between lines: the rest of a line may be a secret without the word that marks it.
func tail(log io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(log, logRead))
	text, end := string(data), ""
	if len(text) == logRead {
		text, end = text[:strings.LastIndexByte(text, '\n')+1], "[later lines left out]\n"
	}
	if len(text) > logBytes {
		_, text, _ = strings.Cut(text[len(text)-logBytes:], "\n")
		text = "[earlier lines left out]\n" + text
	}
	return text + end, err
}

// onlyNamespaces drops an operator's lines on other namespaces, whose secrets are not known.
func onlyNamespaces(log string, namespaces []string) string {
	field := regexp.MustCompile(`"namespace": ?"([^"]+)"`)
	var kept strings.Builder
	for line := range strings.Lines(log) {
		if match := field.FindStringSubmatch(line); match == nil || slices.Contains(namespaces, match[1]) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

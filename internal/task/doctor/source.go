package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const (
	requestTimeout   = 30 * time.Second
	dashboardTimeout = 5 * time.Second
	logLines         = 500
	maxReply         = 1 << 20
)

func once[T any](v *view, key string, fetch func() (T, error)) (T, error) {
	stored, _ := v.lists.LoadOrStore(key, sync.OnceValues(fetch))
	return stored.(func() (T, error))() //nolint:forcetypeassert // Each key names its type.
}

// list decodes a list of ray.io objects. An empty namespace means all, and an empty name any.
func (v *view) list(ctx context.Context, resource, namespace, name string, into any) error {
	request := v.kube.CoreV1().RESTClient().Get().AbsPath("/apis", rayv1.GroupVersion.String()).
		NamespaceIfScoped(namespace, namespace != "").Resource(resource).SetHeader("Accept", "application/json")
	if name != "" {
		request = request.Name(name)
	}
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw()
	if name != "" {
		body = fmt.Appendf(nil, `{"items":[%s]}`, body)
	}
	return json.Unmarshal(body, into)
}

func (v *view) pods(ctx context.Context, namespace, selector string) (*corev1.PodList, error) {
	return once(v, "pods "+namespace+" "+selector, func() (*corev1.PodList, error) {
		return v.kube.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	})
}

func (v *view) events(ctx context.Context, namespace, kind string) (*corev1.EventList, error) {
	return once(v, "events "+namespace+" "+kind, func() (*corev1.EventList, error) {
		return v.kube.CoreV1().Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: "involvedObject.kind=" + kind})
	})
}

func (v *view) log(ctx context.Context, pod *corev1.Pod, container string, previous bool) (string, error) {
	options := &corev1.PodLogOptions{Container: container, Previous: previous, TailLines: new(int64(logLines))}
	text, err := read(ctx, v.kube.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options))
	return string(text), err
}

// rayStatus returns what `ray status` prints.
func (v *view) rayStatus(ctx context.Context, head *corev1.Pod, port int32) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, dashboardTimeout)
	defer cancel()
	body, err := read(ctx, v.kube.CoreV1().RESTClient().Get().Namespace(head.Namespace).Resource("pods").
		Name(fmt.Sprint(head.Name, ":", port)).SubResource("proxy").Suffix("api/cluster_status").Param("format", "1").MaxRetries(0))
	if err != nil {
		return "", err
	}
	var reply struct {
		Data struct{ ClusterStatus string }
	}
	err = json.Unmarshal(body, &reply)
	return reply.Data.ClusterStatus, err
}

// read bounds a reply that a Pod writes.
func read(ctx context.Context, request *rest.Request) ([]byte, error) {
	stream, err := request.Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = stream.Close() }()
	return io.ReadAll(io.LimitReader(stream, maxReply))
}

package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const (
	requestTimeout   = 30 * time.Second
	dashboardTimeout = 5 * time.Second
	logLines         = 500
	maxReply         = 1 << 20
)

// source is all that the doctor reads. Nothing in it changes the cluster.
type source interface {
	// list decodes a list of ray.io objects. An empty namespace means all, and an empty name any.
	list(ctx context.Context, resource, namespace, name string, into any) error
	pods(ctx context.Context, namespace, selector string) ([]corev1.Pod, error)
	events(ctx context.Context, namespace, selector string) ([]corev1.Event, error)
	quotas(ctx context.Context, namespace string) ([]corev1.ResourceQuota, error)
	account(ctx context.Context, namespace, name string) (*corev1.ServiceAccount, error)
	binding(ctx context.Context, namespace, name string) (*rbacv1.RoleBinding, error)
	allows(ctx context.Context, account string, request authorizationv1.ResourceAttributes) (bool, error)
	log(ctx context.Context, pod *corev1.Pod, container string, previous bool) (string, error)
	// rayStatus returns what `ray status` prints.
	rayStatus(ctx context.Context, head *corev1.Pod, port int32) (string, error)
}

// server is the source that asks an API server. Lists of Pods and events are fetched once.
type server struct {
	kube  kubernetes.Interface
	lists sync.Map
}

func newServer(config *rest.Config) (*server, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Burst = 100, 200
	if config.Timeout == 0 {
		config.Timeout = requestTimeout
	}
	kube, err := kubernetes.NewForConfig(config)
	return &server{kube: kube}, err
}

func once[T any](s *server, key string, fetch func() (T, error)) (T, error) {
	stored, _ := s.lists.LoadOrStore(key, sync.OnceValues(fetch))
	return stored.(func() (T, error))() //nolint:forcetypeassert // Each key names its type.
}

func (s *server) list(ctx context.Context, resource, namespace, name string, into any) error {
	request := s.kube.CoreV1().RESTClient().Get().AbsPath("/apis", rayv1.GroupVersion.String()).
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

func (s *server) pods(ctx context.Context, namespace, selector string) ([]corev1.Pod, error) {
	return once(s, "pods "+namespace+" "+selector, func() ([]corev1.Pod, error) {
		list, err := s.kube.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			return nil, err
		}
		return list.Items, nil
	})
}

func (s *server) events(ctx context.Context, namespace, selector string) ([]corev1.Event, error) {
	return once(s, "events "+namespace+" "+selector, func() ([]corev1.Event, error) {
		list, err := s.kube.CoreV1().Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: selector})
		if err != nil {
			return nil, err
		}
		return list.Items, nil
	})
}

func (s *server) quotas(ctx context.Context, namespace string) ([]corev1.ResourceQuota, error) {
	list, err := s.kube.CoreV1().ResourceQuotas(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

func (s *server) account(ctx context.Context, namespace, name string) (*corev1.ServiceAccount, error) {
	return s.kube.CoreV1().ServiceAccounts(namespace).Get(ctx, name, metav1.GetOptions{})
}

func (s *server) binding(ctx context.Context, namespace, name string) (*rbacv1.RoleBinding, error) {
	return s.kube.RbacV1().RoleBindings(namespace).Get(ctx, name, metav1.GetOptions{})
}

// allows sends a review, which is a question: the API server stores nothing.
func (s *server) allows(ctx context.Context, account string, request authorizationv1.ResourceAttributes) (bool, error) {
	namespace := request.Namespace
	review, err := s.kube.AuthorizationV1().LocalSubjectAccessReviews(namespace).Create(ctx, &authorizationv1.LocalSubjectAccessReview{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace},
		Spec: authorizationv1.SubjectAccessReviewSpec{
			ResourceAttributes: &request, User: accountUser(namespace, account), Groups: accountGroups(namespace),
		},
	}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}

func (s *server) log(ctx context.Context, pod *corev1.Pod, container string, previous bool) (string, error) {
	options := &corev1.PodLogOptions{Container: container, Previous: previous, TailLines: new(int64(logLines))}
	text, err := read(ctx, s.kube.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options))
	return string(text), err
}

func (s *server) rayStatus(ctx context.Context, head *corev1.Pod, port int32) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, dashboardTimeout)
	defer cancel()
	body, err := read(ctx, s.kube.CoreV1().RESTClient().Get().Namespace(head.Namespace).Resource("pods").
		Name(head.Name+":"+strconv.Itoa(int(port))).SubResource("proxy").Suffix("api/cluster_status").Param("format", "1").MaxRetries(0))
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

package slim

import (
	"context"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Pods is a client of Pods whose replies are slim.
type Pods struct{ corev1client.PodsGetter }

// New returns that client.
func New(server *rest.Config, transport *http.Client) (Pods, error) {
	server = rest.CopyConfig(server)
	server.APIPath, server.GroupVersion = "/api", &corev1.SchemeGroupVersion
	server.ContentType, server.NegotiatedSerializer = runtime.ContentTypeProtobuf, codecs{scheme.Codecs.WithoutConversion()}
	core, err := rest.RESTClientForConfigAndClient(server, transport)
	return Pods{corev1client.New(core)}, err
}

type codecs struct{ runtime.NegotiatedSerializer }

func (c codecs) DecoderToVersion(whole runtime.Decoder, version runtime.GroupVersioner) runtime.Decoder {
	return decoder{c.NegotiatedSerializer.DecoderToVersion(whole, version)}
}

type decoder struct{ whole runtime.Decoder }

func (d decoder) Decode(data []byte, kind *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	return d.whole.Decode(cut(data), kind, into)
}

// ForCache returns c, with slim lists and watches of Pods.
func (p Pods) ForCache(c client.WithWatch) client.WithWatch { return watcher{c, p} }

type watcher struct {
	client.WithWatch
	pods Pods
}

func (w watcher) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	into, ofPods := list.(*corev1.PodList)
	if !ofPods {
		return w.WithWatch.List(ctx, list, options...)
	}
	query := new(client.ListOptions).ApplyOptions(options)
	got, err := w.pods.Pods(query.Namespace).List(ctx, *query.AsListOptions())
	if err == nil {
		*into = *got
	}
	return err
}

func (w watcher) Watch(ctx context.Context, list client.ObjectList, options ...client.ListOption) (watch.Interface, error) {
	if _, ofPods := list.(*corev1.PodList); !ofPods {
		return w.WithWatch.Watch(ctx, list, options...)
	}
	query := new(client.ListOptions).ApplyOptions(options)
	return w.pods.Pods(query.Namespace).Watch(ctx, *query.AsListOptions())
}

// ForCreates returns c, except that a Pod which it creates is slim afterwards.
func (p Pods) ForCreates(c client.Client) client.Client { return creator{c, p} }

type creator struct {
	client.Client
	pods Pods
}

func (c creator) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	pod, isPod := object.(*corev1.Pod)
	if !isPod {
		return c.Client.Create(ctx, object, options...)
	}
	stored, err := c.pods.Pods(pod.Namespace).Create(ctx, pod, *new(client.CreateOptions).ApplyOptions(options).AsCreateOptions())
	if err == nil {
		*pod = *stored
	}
	return err
}

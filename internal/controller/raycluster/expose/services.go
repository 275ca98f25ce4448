// Package expose keeps the ways to reach a cluster: its Services, and its dashboard's Ingress or Route.
package expose

import (
	"context"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// Services holds Pods back until the cluster has its own head Service. Without it, workers would
// join whatever holds that name.
type Services struct{}

// Reconcile implements feature.Feature.
func (Services) Reconcile(ctx context.Context, pass *feature.Pass, c feature.Cluster) feature.Result {
	wanted := planServices(c)
	head := keepService(ctx, pass, c, wanted[0])
	for _, service := range wanted[1:] {
		keepService(ctx, pass, c, service)
	}
	prune(ctx, pass, c, &corev1.ServiceList{}, func(stored client.Object) bool {
		return slices.ContainsFunc(wanted, func(s *corev1.Service) bool { return s.Name == stored.GetName() }) ||
			stillDialled(stored.(*corev1.Service), head, c.Pods)
	})
	if head == nil {
		return feature.Result{HoldsPods: true}
	}
	return feature.Result{Status: func(status *rayv1.RayClusterStatus, _ diagnose.Conditions) { showService(status, head) }}
}

// planServices puts the head Service first. That selects the head by the labels that it really has.
func planServices(c feature.Cluster) []*corev1.Service {
	services := desired.Services(c.AsStarted(), c.Options)
	if head := c.Pods.Head(); head != nil {
		services[0].Spec.Selector = desired.HeadSelector(head.Labels)
	}
	return services
}

// stillDialled reports whether old is a head Service from before a rename, whose name older Pods
// have on their command line. current is the present head Service, or nil.
func stillDialled(old, current *corev1.Service, pods raypod.Groups) bool {
	older := func(pod *corev1.Pod) bool {
		return current == nil || !pod.CreationTimestamp.After(current.CreationTimestamp.Time)
	}
	return old.Spec.Selector[rayv1.LabelNodeType] == rayv1.NodeTypeHead && pods.Find(older) != nil
}

// showService gives a headless Service the head's address, as KubeRay does.
func showService(status *rayv1.RayClusterStatus, service *corev1.Service) {
	status.Head.ServiceName, status.Head.ServiceIP = service.Name, service.Spec.ClusterIP
	if service.Spec.ClusterIP == corev1.ClusterIPNone {
		status.Head.ServiceIP = status.Head.PodIP
	}
	status.Endpoints = map[string]string{}
	for _, port := range service.Spec.Ports {
		status.Endpoints[port.Name] = port.TargetPort.String()
		if port.NodePort != 0 {
			status.Endpoints[port.Name] = strconv.Itoa(int(port.NodePort))
		}
	}
}

package rayservice

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray/serveconfig"
)

// side is the active or the pending cluster of a service.
type side struct {
	// name is empty if there is no such cluster, and cluster is nil if it does not exist.
	name    string
	cluster *apiclient.RayCluster
	source  source
	serve   serveRecord
	pods    []corev1.Pod
	head    *corev1.Pod

	// order is what Serve should run there, or nil if that is not known.
	order *order
	// word is nil until the head has been asked.
	word *word
}

// serveRecord is stored as rayv1.AnnotationServe.
type serveRecord struct {
	// Config is the user's config that Ray last took. It is a string, so that its bytes are kept.
	Config string              `json:"config,omitempty"`
	Floors []serveconfig.Floor `json:"floors,omitempty"`
	// Digest is that of the request that Session took.
	Digest  string `json:"digest,omitempty"`
	Session string `json:"session,omitempty"`
}

func (s *side) take(cluster *apiclient.RayCluster) {
	s.cluster, s.source, s.serve = cluster, sourceOf(cluster), readRecord[serveRecord](cluster, rayv1.AnnotationServe)
}

// readRecord gives the zero value for a record that is missing or damaged.
func readRecord[T any](cluster *apiclient.RayCluster, key string) (record T) {
	if json.Unmarshal([]byte(cluster.Annotations[key]), &record) != nil {
		return *new(T)
	}
	return record
}

func encode(value any) string {
	text, _ := json.Marshal(value) // Records and API types always encode.
	return string(text)
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}

func (s *side) headReady() bool { return s.head != nil && diagnose.PodReady(s.head) }

func (s *side) suspended() bool { return s.cluster != nil && ptr.Deref(s.cluster.Spec.Suspend, false) }

// down reports whether the cluster has no head that works, or is about to lose it.
func (s *side) down() bool { return !s.headReady() || s.suspended() }

// asStarted is the cluster with the ports of its running head.
func (s *side) asStarted() *rayv1.RayCluster { return desired.AsStarted(&s.cluster.RayCluster, s.head) }

// setPods takes the cluster's own Pods.
func (s *side) setPods(pods []corev1.Pod) {
	s.pods, s.head = pods, nil
	slices.SortFunc(s.pods, func(a, b corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	for i := range s.pods {
		if pod := &s.pods[i]; pod.Labels[rayv1.LabelNodeType] == rayv1.NodeTypeHead && pod.DeletionTimestamp == nil {
			s.head = pod
		}
	}
}

// headProcess tells one run of the head's Ray from the next.
func (s *side) headProcess() string {
	if s.head == nil {
		return ""
	}
	restarts := int32(0)
	if ray := diagnose.RayContainer(s.head); ray != nil {
		restarts = ray.RestartCount
	}
	return fmt.Sprint(s.head.UID, "/", restarts)
}

func isEndpoint(pod *corev1.Pod) bool {
	return pod.Labels[rayv1.LabelServe] == "true" && diagnose.PodReady(pod)
}

func (s *side) count(test func(*corev1.Pod) bool) (n int) {
	for i := range s.pods {
		if test(&s.pods[i]) {
			n++
		}
	}
	return n
}

// obeys reports whether Ray has taken the order, and that is on record.
func (s *side) obeys() bool {
	return s.order != nil && s.word != nil && s.word.taken.digest == s.order.digest && s.serve.Digest == s.order.digest
}

// Package canary holds the rules by which a RayService's new cluster is held, judged and rolled back. It is pure,
// and the operator and the command line share it.
package canary

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
)

// Record is what has been decided about one upgrade. It is stored on the RayService as rayv1.AnnotationRollout: by the
// command line for a person, and by the operator for a rollback. The operator removes it when that upgrade is over.
type Record struct {
	// Cluster is the new cluster of the upgrade.
	Cluster string `json:"cluster"`
	// Paused keeps the traffic where it is.
	Paused bool `json:"paused,omitempty"`
	// Promoted ends the hold of rayv1.AnnotationHoldAt.
	Promoted bool `json:"promoted,omitempty"`
	// Waived lets the upgrade go on although its error rate is not known. One that is known still counts.
	Waived bool `json:"waived,omitempty"`
	// Abort is set once the upgrade has been given up.
	Abort *Abort `json:"abort,omitempty"`
}

// Abort keeps a service on its old cluster, for as long as its spec is not edited.
type Abort struct {
	Service    types.UID `json:"service"`
	Generation int64     `json:"generation"`
	// Evidence gives the counts of requests. It is empty if a person gave the upgrade up.
	Evidence string `json:"evidence,omitempty"`
}

// RecordOf returns the zero Record for a service that has none, or one that is damaged or was aborted under another spec.
func RecordOf(service *rayv1.RayService) (record Record) {
	if json.Unmarshal([]byte(service.Annotations[rayv1.AnnotationRollout]), &record) != nil {
		return Record{}
	}
	if abort := record.Abort; abort != nil && (abort.Service != service.UID || abort.Generation != service.Generation) {
		return Record{}
	}
	return record
}

// Aborted returns the record that gives up the service's upgrade to a cluster.
func Aborted(service *rayv1.RayService, cluster, evidence string) Record {
	return Record{Cluster: cluster, Abort: &Abort{Service: service.UID, Generation: service.Generation, Evidence: evidence}}
}

// String returns the value of the annotation. That of the zero Record is "", which stands for none.
func (r Record) String() string {
	if r == (Record{}) {
		return ""
	}
	text, _ := json.Marshal(r) // Strings, numbers and booleans always encode.
	return string(text)
}

// HoldAt returns the percentage of the traffic at which the service's upgrades wait to be promoted.
func HoldAt(service *rayv1.RayService) (percent int32, holds bool) {
	return annotation.ParseTrafficShare(service.Annotations[rayv1.AnnotationHoldAt])
}

// Limit returns the percentage of a new cluster's requests that may fail.
func Limit(service *rayv1.RayService) (percent float64, judged bool) {
	return annotation.ParseRate(service.Annotations[rayv1.AnnotationMaxErrorRate])
}

package rayservice

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"

	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/ray/serveconfig"
)

// sourceRecord is stored as rayv1.AnnotationSource. It says which spec of the service a cluster
// follows. The cluster's own spec cannot say that, since autoscalers, queues and webhooks edit it.
type sourceRecord struct {
	// Hash and Unplaced are the UpgradeHash and the UnplacedHash of the spec that the cluster follows.
	// Groups is the number of worker groups in that spec.
	Hash     string `json:"hash"`
	Unplaced string `json:"unplaced,omitempty"`
	Groups   int    `json:"groups"`
	// Proxy is what the Serve config that it follows says of the proxies, or nil if that is not known.
	Proxy *serveconfig.Proxy `json:"proxy,omitempty"`

	// Synced is a digest of all that was last copied to the cluster. The next five fields are parts of that.
	Synced      string               `json:"synced"`
	Replicas    map[string]int32     `json:"replicas,omitempty"`
	Labels      []string             `json:"labels,omitempty"`
	Annotations []string             `json:"annotations,omitempty"`
	Suspend     bool                 `json:"suspend,omitempty"`
	Placements  map[string]placement `json:"placements,omitempty"`

	// Floors holds the size of each group of the cluster that this one replaces.
	Floors map[string]int32 `json:"floors,omitempty"`

	// Replaces names the cluster that was active while this one was being prepared.
	Replaces string `json:"replaces,omitempty"`

	// guessed means that the cluster has no record, so that the hashes are those of its own spec.
	guessed bool
	// partial means that version 0.1.0 stored the record, without Unplaced, Proxy, Suspend and Placements.
	partial bool
}

// sourceOf fills what the cluster's record lacks from its spec.
func sourceOf(cluster *apiclient.RayCluster) sourceRecord {
	record, spec := readRecord[sourceRecord](cluster, rayv1.AnnotationSource), &cluster.Spec
	switch {
	case !strings.HasPrefix(record.Hash, desired.HashVersion):
		// A missing hash, or one of another version, says nothing about the spec.
		record.Hash, record.Unplaced = desired.UpgradeHash(spec), desired.UnplacedHash(spec)
		record.Groups, record.guessed = len(spec.WorkerGroupSpecs), true
	case record.Unplaced == "":
		record.Unplaced, record.partial = desired.UnplacedHash(record.knownGroups(spec)), true
		record.Suspend, record.Placements = ptr.Deref(spec.Suspend, false), placementsOf(spec)
	}
	return record
}

// knownGroups returns the spec without the groups that were appended since the record was made.
func (r *sourceRecord) knownGroups(spec *rayv1.RayClusterSpec) *rayv1.RayClusterSpec {
	known := *spec
	known.WorkerGroupSpecs = spec.WorkerGroupSpecs[:max(0, min(r.Groups, len(spec.WorkerGroupSpecs)))]
	return &known
}

// serveRecord is stored as rayv1.AnnotationServe.
type serveRecord struct {
	// Config is the user's config that Ray last accepted. It is a string, so that its bytes are kept.
	Config string              `json:"config,omitempty"`
	Floors []serveconfig.Floor `json:"floors,omitempty"`
	// Digest identifies the whole request, and Session the run of Ray that accepted it.
	Digest  string `json:"digest,omitempty"`
	Session string `json:"session,omitempty"`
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

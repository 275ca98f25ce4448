package rayjob

import "github.com/raykeeper/raykeeper/internal/text/redact"

// sharedSecrets knows those in the spec of a shared cluster, which Ray may repeat in what it says of
// the job. Those in the RayJob itself are taken out when its status is stored.
func (f *facts) sharedSecrets() *redact.Scrubber {
	if sharedCluster(f.job) == "" {
		return nil
	}
	return redact.Of(f.cluster)
}

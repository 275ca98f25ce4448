package reconcile

import (
	"context"
	"fmt"
	"hash/fnv"

	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// maxNote is the API server's limit for the text of an event.
const maxNote = 1024

// Announce writes an event on the owner, and the same words to the log, without secrets.
func Announce(ctx context.Context, recorder events.EventRecorder, owner client.Object, kind, reason, note string) {
	note = redact.Of(owner).Text(note)
	log.FromContext(ctx).Info(note, "event", reason, "type", kind)
	// The recorder folds events of one reason and action into a series, and keeps only the first
	// text. The digest keeps different texts apart.
	digest := fnv.New32a()
	_, _ = digest.Write([]byte(note))
	recorder.Eventf(owner, nil, kind, reason, fmt.Sprintf("%s/%08x", reason, digest.Sum32()), "%s", diagnose.Clip(note, maxNote))
}

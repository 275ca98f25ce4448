package permissions

import (
	"context"
	"slices"
	"sync"
	"time"

	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// optionalRecheck is how long a refusal stands before it is asked for again.
const optionalRecheck = time.Minute

// Optional is a set of cluster-wide permissions that an operator uses if it has them, whichever namespaces it serves.
// Asking first keeps an install that lacks them from getting a 403.
type Optional struct {
	server authorizer
	needs  []rbac.Need

	mu      sync.Mutex
	granted bool
	asked   time.Time
}

// NewOptional returns the permissions of a feature, for the account that server connects as. It makes no request.
func NewOptional(server authorizationclient.AuthorizationV1Interface, feature rbac.Feature) *Optional {
	needs := slices.DeleteFunc(rbac.Install{}.Needs(), func(n rbac.Need) bool { return n.Feature != feature })
	return &Optional{server: server, needs: needs}
}

// Granted asks the API server, unless it has said yes before, or has just said no.
func (o *Optional) Granted(ctx context.Context) (bool, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.granted || time.Since(o.asked) < optionalRecheck {
		return o.granted, nil
	}
	missing, err := review(ctx, o.server, o.needs)
	if err == nil {
		o.granted, o.asked = len(missing) == 0, time.Now()
	}
	return o.granted, err
}

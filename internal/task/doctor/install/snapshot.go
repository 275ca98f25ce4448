package install

import (
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
	"github.com/raykeeper/raykeeper/internal/operator/config"
)

// snapshot is what was read of the cluster.
type snapshot struct {
	instances []*instance
	// leases is keyed by namespace.
	leases map[string]lease
	// leasesRead lists where Leases could be listed; "" is everywhere.
	leasesRead []string
	// complete says that Deployments and Leases could be listed everywhere, so no operator is hidden.
	complete bool
	// crds is nil if discovery failed.
	crds *installedCRDs
	// now is by the API server's clock.
	now       time.Time
	unchecked []string
}

// instance is an operator, with all that was read about it.
type instance struct {
	Operator
	// deployment is nil if only a Lease shows the operator.
	deployment *appsv1.Deployment
	pods       []corev1.Pod
	// account is empty if its ServiceAccount is not known.
	account string
	config  config.Config
	// settingsUnknown is set if its settings could not be read, so it may manage any namespace or none.
	settingsUnknown bool
	// denied is what it needs and the API server refuses to it.
	denied []rbac.Need
}

// skip notes that something could not be checked, if there is an error.
func (s *snapshot) skip(what string, err error) {
	if err == nil {
		return
	}
	why := diagnose.Quote(err.Error())
	if _, refused, found := strings.Cut(why, " cannot "); found && apierrors.IsForbidden(err) {
		why = "you may not " + refused
	}
	if note := what + ": " + why; !slices.Contains(s.unchecked, note) {
		s.unchecked = append(s.unchecked, note)
	}
}

package permissions

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr/funcr"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/typed/authorization/v1/fake"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// granting returns an API server that lists rules for these needs, and denies whatever else it is asked.
func granting(needs []rbac.Need) authorizer {
	listed := &authorizationv1.SelfSubjectRulesReview{}
	for _, n := range needs {
		rule := authorizationv1.ResourceRule{Verbs: []string{n.Verb}, APIGroups: []string{n.Group}, Resources: []string{n.Resource}}
		listed.Status.ResourceRules = append(listed.Status.ResourceRules, rule)
	}
	server := &clienttesting.Fake{}
	server.AddReactor("create", "selfsubjectrulesreviews", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, listed, nil
	})
	return &fake.FakeAuthorizationV1{Fake: server}
}

func TestEachPermissionIsMissedAloneAndLogged(t *testing.T) {
	needs := rbac.Install{Own: "home"}.Needs()
	for _, taken := range needs {
		same := func(n rbac.Need) bool {
			return n.Verb == taken.Verb && n.Group == taken.Group && n.Resource == taken.Resource
		}
		want := slices.DeleteFunc(slices.Clone(needs), func(n rbac.Need) bool { return !same(n) })
		missing, err := review(t.Context(), granting(slices.DeleteFunc(slices.Clone(needs), same)), needs)
		if err != nil || !slices.Equal(missing, want) {
			t.Errorf("without %v, the review misses %v, with the error %v", taken, missing, err)
		}

		var logged strings.Builder
		logger := funcr.New(func(_, line string) { logged.WriteString(line) }, funcr.Options{})
		new(Monitor).update(log.IntoContext(t.Context(), logger), missing)
		place := "in all namespaces"
		if taken.Namespace != "" {
			place = "in namespace home"
		}
		for _, phrase := range []string{"may not " + taken.Verb + " " + rbac.Qualified(taken.Group, taken.Resource), place, "addRule"} {
			if !strings.Contains(logged.String(), phrase) {
				t.Errorf("the log lacks %q: %s", phrase, &logged)
			}
		}
	}
}

package charts_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/raykeeper/raykeeper/internal/server"
)

func TestServerValuesArrive(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		"server: {enabled: true}": `file:///data 30d 0 80 2Gi [] false, claims [raykeeper-server], made 1, announced 1`,
		"{server: {enabled: true, store: {existingClaim: mine}, retention: 12h, maxVolumePercent: 50}, singleNamespaceInstall: true}": `` +
			`file:///data 12h0m0s 0 50 2Gi [own] false, claims [mine], made 0, announced 0`,
		"{server: {enabled: true, store: {url: 's3://a?region=b&prefix=c/'}, maxSize: 1Ti, " +
			"maxSessionSize: 1G}, useKubernetesProxy: true}": `` +
			`s3://a?region=b&prefix=c/ 30d 1Ti 80 1G [] true, claims [], made 0, announced 1`,
	} {
		objects := render(t, "{fullnameOverride: raykeeper, "+unbraced(values)+"}")
		pod := all[appsv1.StatefulSet](t, objects, "StatefulSet")[0].Spec.Template.Spec
		c, flags := server.Default(), pflag.NewFlagSet("server", pflag.ContinueOnError)
		c.AddFlags(flags)
		check(t, flags.Parse(pod.Containers[0].Args))
		check(t, c.Check())
		var claims []string
		for _, volume := range pod.Volumes {
			claims = append(claims, volume.PersistentVolumeClaim.ClaimName)
		}
		got := fmt.Sprintf("%s %s %s %d %s %v %t, claims %v, made %d, announced %d",
			c.Store, &c.Retention, &c.MaxSize.Quantity, c.VolumePercent, &c.SessionSize.Quantity, c.Namespaces, c.UseProxy, claims,
			len(all[corev1.PersistentVolumeClaim](t, objects, "PersistentVolumeClaim")),
			len(all[corev1.ConfigMap](t, objects, "ConfigMap")))
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", values, got, want)
		}
		operator := all[appsv1.Deployment](t, objects, "Deployment")[0].Spec.Template.Spec.Containers[0]
		if !slices.Contains(operator.Args, "--server-url=http://raykeeper-server.own.svc:8889") {
			t.Errorf("%s: the operator has the arguments %q", values, operator.Args)
		}
	}
}

// unbraced returns the entries of a YAML mapping.
func unbraced(mapping string) string {
	if mapping[0] == '{' {
		return mapping[1 : len(mapping)-1]
	}
	return mapping
}

func TestServerChangesNothingAndReadersReachOnlyIt(t *testing.T) {
	t.Parallel()
	objects := render(t, "{fullnameOverride: a, server: {enabled: true}}")
	granted := map[string][]string{}
	for _, binding := range all[rbacv1.RoleBinding](t, objects, "ClusterRoleBinding", "RoleBinding") {
		for _, role := range all[rbacv1.Role](t, objects, binding.RoleRef.Kind) {
			if role.Name != binding.RoleRef.Name || role.Namespace != binding.Namespace {
				continue
			}
			checkNarrow(t, role)
			for _, rule := range role.Rules {
				writes := slices.ContainsFunc(rule.Verbs, func(verb string) bool {
					return verb != "get" && verb != "list" && verb != "watch"
				})
				if subject := binding.Subjects[0].Name; subject == "system:authenticated" || (subject == "a-server" && writes) {
					granted[subject] = append(granted[subject], fmt.Sprint(role.Namespace, rule.Verbs, rule.Resources, rule.ResourceNames))
				}
			}
		}
	}
	slices.Sort(granted["system:authenticated"])
	want := map[string][]string{
		"a-server":             {"[create] [subjectaccessreviews] []"},
		"system:authenticated": {"kube-public[list] [configmaps] []", "own[get create] [pods/portforward] [a-server-0]"},
	}
	if diff := cmp.Diff(want, granted); diff != "" {
		t.Errorf("rights (-want +got):\n%s", diff)
	}
}

func TestServerMeetsTheRestrictedLevel(t *testing.T) {
	t.Parallel()
	c, namespace := apiServer(t)
	pod := &corev1.Pod{Spec: all[appsv1.StatefulSet](t, render(t, "server: {enabled: true}"), "StatefulSet")[0].Spec.Template.Spec}
	pod.Name, pod.Namespace = "server", namespace
	check(t, c.Create(t.Context(), pod))
}

func TestTheConsolesValuesArrive(t *testing.T) {
	t.Parallel()
	objects := render(t, `{fullnameOverride: a, defaultAutoscaler: native, server: {enabled: true, corsAllowOrigin: "*",
		ingress: {enabled: true, host: ray.example.com, dashboardDomain: d.example.com, tlsSecretName: b},
		oidc: {issuerURL: "https://id.example.com", clientID: c, existingSecret: d, scopes: [groups]}, env: [{name: A}]}}`)
	container := all[appsv1.StatefulSet](t, objects, "StatefulSet")[0].Spec.Template.Spec.Containers[0]
	c, flags := server.Default(), pflag.NewFlagSet("server", pflag.ContinueOnError)
	c.AddFlags(flags)
	check(t, flags.Parse(container.Args))
	check(t, c.Check())
	operator, err := c.Operator.Settings()
	check(t, err)
	ingress := all[networkingv1.Ingress](t, objects, "Ingress")[0].Spec
	got := fmt.Sprintln(c.ConsoleURL, c.DashboardDomain, c.OIDC, c.AllowedOrigin, operator.DefaultAutoscaler, container.Env[0].Name,
		container.Env[1].Name, ingress.TLS, ingress.Rules[1].Host, ingress.Rules[1].HTTP.Paths[0].Backend.Service.Port.Name)
	const want = "https://ray.example.com d.example.com {https://id.example.com c  [groups]} * native A " + server.EnvClientSecret +
		" [{[ray.example.com *.d.example.com] b}] *.d.example.com http\n"
	if got != want {
		t.Errorf("\n got %swant %s", got, want)
	}
}

func TestHalfAConsoleIsRefused(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		"ingress: {enabled: true}":                                   "server.enabled",
		"enabled: true, ingress: {enabled: true}":                    "server.ingress.host",
		"enabled: true, ingress: {enabled: true, host: a}":           "server.ingress.dashboardDomain",
		"enabled: true, ingress: {dashboardDomain: '*.a'}":           "dashboardDomain",
		"enabled: true, oidc: {clientID: a}":                         "issuerURL",
		"enabled: true, oidc: {issuerURL: 'https://a', clientID: b}": "server.consoleURL",
	} {
		if _, err := helm(t, "server: {"+values+"}", "template", "a", "./raykeeper"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want it to name %s", values, err, want)
		}
	}
}

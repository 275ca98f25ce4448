//go:build linux

package node

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

const (
	policyName = "lab-nodes"
	patience   = 5 * time.Minute
	// Grace is how long a node may be silent. So short a time is safe only with the admission policy below.
	Grace = 5 * time.Second
)

var firstNodes = []string{"lab-1", "lab-2", "lab-3"}

// rules are checked on every write to one of the lab's Nodes.
var rules = []admissionv1.Validation{{
	// On a starved machine heartbeats come late, however long the grace period. The node lifecycle controller
	// touches no Pod and sets no taint until it has stored Unknown, so refusing that write stops all false alarms.
	Expression: fmt.Sprintf(`%q in object.metadata.?annotations.orValue({})
		|| oldObject != null && %s
		|| !%s`, Lost, isUnknown("oldObject"), isUnknown("object")),
	Message: "a node of the lab is lost only when it has the annotation " + Lost,
}, {
	Expression: fmt.Sprintf(`object.metadata.?annotations[?%q].orValue(%q) in [%[2]q, %q]`, Lost, PowerOff, Partition),
	Message:    fmt.Sprintf("the annotation %s must be %s or %s", Lost, PowerOff, Partition),
}, {
	Expression: "size(object.metadata.name) <= 63",
	Message:    "metadata.name must have at most 63 characters, since it becomes the label " + corev1.LabelHostname,
}}

func isUnknown(node string) string {
	return node + `.?status.?conditions.orValue([]).exists(c, c.type == "Ready" && c.status == "Unknown")`
}

// Register makes the Nodes that every cluster starts with, and returns once they are ready. It must follow [Start].
func Register(ctx context.Context, client kubernetes.Interface) error {
	if err := installPolicy(ctx, client); err != nil {
		return fmt.Errorf("installing the admission policy %s: %w", policyName, err)
	}
	nodes := client.CoreV1().Nodes()
	for _, name := range firstNodes {
		if _, err := nodes.Create(ctx, newObject(name), metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	for _, name := range firstNodes {
		if err := AwaitReady(ctx, client, name, patience); err != nil {
			return err
		}
	}
	return nil
}

// AwaitReady returns once a Node exists and is ready.
func AwaitReady(ctx context.Context, client kubernetes.Interface, name string, timeout time.Duration) error {
	err := await(ctx, timeout, func(ctx context.Context) (bool, error) {
		object, err := client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return false, nil
		}
		return err == nil && isReady(object), err
	})
	if err != nil {
		return fmt.Errorf("waiting for node %s (LAB_KEEP=1 keeps its log): %w", name, err)
	}
	return nil
}

func newObject(name string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{Label: "true"}}}
}

// installPolicy returns once the API server enforces the rules.
func installPolicy(ctx context.Context, client kubernetes.Interface) error {
	meta := metav1.ObjectMeta{Name: policyName}
	writes := admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
		Rule: admissionv1.Rule{
			APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"nodes", "nodes/status"},
		},
	}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta}
	policy.Spec.Validations = rules
	policy.Spec.MatchConstraints = &admissionv1.MatchResources{
		ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{Label: "true"}},
		ResourceRules:  []admissionv1.NamedRuleWithOperations{{RuleWithOperations: writes}},
	}
	if err := createInAnyVersion(ctx, client, "validatingadmissionpolicies", policy); err != nil {
		return err
	}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta}
	binding.Spec.PolicyName = policyName
	binding.Spec.ValidationActions = []admissionv1.ValidationAction{admissionv1.Deny}
	if err := createInAnyVersion(ctx, client, "validatingadmissionpolicybindings", binding); err != nil {
		return err
	}
	invalid := newObject("invalid")
	invalid.Annotations = map[string]string{Lost: "invalid"}
	return await(ctx, patience, func(ctx context.Context) (bool, error) {
		_, err := client.CoreV1().Nodes().Create(ctx, invalid, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if apierrors.IsInvalid(err) {
			return true, nil
		}
		return false, err
	})
}

// createInAnyVersion falls back on the beta API of Kubernetes 1.29, which has the same fields.
func createInAnyVersion(ctx context.Context, client kubernetes.Interface, resource string, object any) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	for _, version := range []string{"v1", "v1beta1"} {
		request := client.Discovery().RESTClient().Post().AbsPath("/apis", admissionv1.GroupName, version, resource)
		if err = request.SetHeader("Content-Type", "application/json").Body(body).Do(ctx).Error(); !apierrors.IsNotFound(err) {
			break
		}
	}
	return err
}

func await(ctx context.Context, timeout time.Duration, done wait.ConditionWithContextFunc) error {
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, timeout, true, done)
}

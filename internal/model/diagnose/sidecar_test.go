package diagnose

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

var sidecarHead = &corev1.Pod{
	ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "c-head", Labels: map[string]string{rayv1.LabelCluster: "c"}},
	Spec:       corev1.PodSpec{ServiceAccountName: "mine"},
}

func raised(function, exception string) string {
	return "2026-01-02 03:04:05,678\tERROR autoscaler.py:200 -- failed\nTraceback (most recent call last):\n" +
		`  File "/ray/autoscaler/x.py", line 1, in ` + function + "\n    call()\n    ^^^^^^\n" + exception + "\n"
}

func answered(function, status string) string {
	return raised(function, "requests.exceptions.HTTPError: "+status+" Client Error: No for url: "+
		"https://10.0.0.1:443/api/v1/namespaces/ns/pods?resourceVersion=12")
}

func TestSidecar(t *testing.T) {
	const (
		listed    = "2026-01-02 03:04:05,678\tINFO cloud_provider.py:466 -- Fetched pod data at resource version 1.\n"
		restarted = "raykeeper: the autoscaler exited with status 1; restarting it in 1s\n"
	)
	tests := map[string]struct {
		log          string
		replaced     bool
		reason, says string
	}{
		"empty":                 {},
		"working":               {log: listed},
		"a new token":           {log: listed + restarted + listed + restarted},
		"401":                   {log: answered("get", "401"), reason: rayv1.ReasonUnauthorized, says: `ServiceAccount "mine"`},
		"401, account replaced": {answered("get", "401"), true, rayv1.ReasonAccountRecreated, "kubectl -n ns delete pod c-head"},
		"403": {answered("get", "403"), true, rayv1.ReasonForbidden,
			`GET /api/v1/namespaces/ns/pods as ServiceAccount "mine" (403). Check that RoleBinding "c"`},
		"403 on a write":        {log: answered("patch", "403") + listed + listed, reason: rayv1.ReasonForbidden, says: "PATCH /api"},
		"a read works again":    {log: answered("get", "401") + listed + listed},
		"a write works again":   {log: answered("patch", "403") + strings.Repeat(listed, listingsAfterWrite)},
		"the newest wins":       {log: answered("get", "401") + answered("get", "403"), reason: rayv1.ReasonForbidden},
		"restarts hide nothing": {log: answered("get", "403") + restarted + "starting\n" + restarted, reason: rayv1.ReasonForbidden},
		"cut at both ends": {log: "ll()\n" + answered("get", "401") + "Traceback (most recent call last):\n  File \"x",
			reason: rayv1.ReasonUnauthorized},
		"certificate": {
			log: raised("connect", "ssl.SSLCertVerificationError: no") +
				"\nDuring handling of the above exception, another exception occurred:\n\n" +
				raised("send", "requests.exceptions.SSLError: HTTPSConnectionPool(host='kubernetes.default', port=443): "+
					"[SSL: CERTIFICATE_VERIFY_FAILED]"),
			reason: rayv1.ReasonCertificateError, says: "kubernetes.default",
		},
		"unreachable": {log: raised("send", "requests.exceptions.ConnectionError: refused"),
			reason: rayv1.ReasonAPIServerUnreachable, says: "refused"},
		"manifest": {
			log:    raised("_derive_autoscaling_config_from_ray_cr", "KeyError: 'maxReplicas'") + listed,
			reason: rayv1.ReasonAutoscalerFailing, says: "manifest: KeyError: 'maxReplicas'",
		},
		"500":  {log: answered("get", "500"), reason: rayv1.ReasonAutoscalerFailing, says: "500"},
		"bare": {log: raised("f", "AssertionError"), reason: rayv1.ReasonAutoscalerFailing, says: "AssertionError"},
		"long": {log: raised("f", "ValueError: "+strings.Repeat("é", 9000)), reason: rayv1.ReasonAutoscalerFailing,
			says: "logs c-head -c autoscaler"},
		"no traceback": {log: strings.Repeat("bash: ray: command not found\n"+restarted, 2),
			reason: rayv1.ReasonAutoscalerFailing, says: "command not found"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			got := Sidecar(sidecarHead, ReadSidecarLog(test.log), test.replaced)
			if (got == nil) != (test.reason == "") {
				t.Fatalf("got %v, want reason %q", got, test.reason)
			}
			if got != nil && (got.Reason != test.reason || !strings.Contains(got.String(), test.says) ||
				got.Fix == "" || len(got.String()) > 1200) {
				t.Errorf("got %s: %s\nwant %s: %s", got.Reason, got, test.reason, test.says)
			}
		})
	}
}

func TestSidecarQuotesNothingSecretOrChanging(t *testing.T) {
	for text, part := range map[string]string{
		"Invalid header value b'Bearer hunter2'":              "hunter2",
		"bad eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJ4In0.c2ln":       "c2ln",
		"{'token': 'hunter2'}":                                "hunter2",
		"proxy http://me:hunter2@proxy:3128":                  "hunter2",
		"<urllib3.connection.HTTPSConnection at 0x7f3a2c1d0>": "7f3a",
		"url: /pods?labelSelector=a&resourceVersion=77 (x)":   "77",
		"at 2026-01-02T03:04:05.678Z":                         "03:04",
		"instance 9459b356-7b9b-4b8b-aacd-3b0a10a3ec2d":       "7b9b",
		"after 12.75 s": "75",
	} {
		if got := Sidecar(sidecarHead, ReadSidecarLog(raised("f", "ValueError: "+text)), false).String(); strings.Contains(got, part) {
			t.Errorf("%q shows in: %s", part, got)
		}
	}
}

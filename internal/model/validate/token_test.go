package validate

import (
	"strings"
	"testing"
)

const (
	sharedToken      = "rayVersion: 2.52.0, authOptions: {mode: token}"
	kubernetesTokens = "rayVersion: 2.55.0, authOptions: {mode: token, enableK8sTokenAuth: true}"
)

func TestAuthErrors(t *testing.T) {
	for spec, want := range map[string]string{
		sharedToken: "", kubernetesTokens: "", "authOptions: {mode: disabled}": "",

		"authOptions: {mode: token}":                                                              "spec.rayVersion",
		"rayVersion: 2.51.9, authOptions: {mode: token}":                                          "spec.rayVersion",
		"rayVersion: nightly, authOptions: {mode: token}":                                         "spec.rayVersion",
		"rayVersion: 2.54.0, authOptions: {mode: token, enableK8sTokenAuth: true}":                "spec.rayVersion",
		"rayVersion: 2.55.0, authOptions: {enableK8sTokenAuth: true}":                             "spec.authOptions.enableK8sTokenAuth",
		"rayVersion: 2.55.0, authOptions: {mode: token, enableK8sTokenAuth: true, secretName: s}": "spec.authOptions.secretName",
		"rayVersion: 2.55.0, authOptions: {mode: token, secretName: 'Pasted+Token='}":             "spec.authOptions.secretName",
	} {
		errs := Cluster(manifest{spec: spec}.cluster(t))
		expect(t, spec, errs, want)
		if len(errs) > 0 && strings.Contains(errs[0].Error(), "Pasted") {
			t.Errorf("the error quotes what may be a token: %v", errs[0])
		}
	}
}

func TestAuthWarnings(t *testing.T) {
	for m, want := range map[manifest]string{
		{spec: sharedToken}:                                                       "",
		{spec: "authOptions: {secretName: s}"}:                                    "spec.authOptions.secretName",
		{spec: sharedToken, ray: "image: 'rayproject/ray:2.39.0'"}:                atHead + atRay + "image",
		{spec: sharedToken, ray: "env: [{name: RAY_AUTH_MODE, value: disabled}]"}: atHead + atRay + "env[0]",
		{spec: sharedToken, ray: "env: [{name: RAY_AUTH_TOKEN, value: plain}]"}:   atHead + atRay + "env[0]",
		{spec: sharedToken, ray: "env: [{name: RAY_AUTH_TOKEN, valueFrom: {}}]"}:  "",
	} {
		expectNotes(t, m, Warnings(m.cluster(t)), want)
	}
}

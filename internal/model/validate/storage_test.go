package validate

import (
	"fmt"
	"strings"
	"testing"
)

const (
	atTolerance = "spec.gcsFaultToleranceOptions."
	ftEnabled   = "annotations: {ray.io/ft-enabled: 'true'}"
)

const namespaceKey = "ray.io/external-storage-namespace"

func tolerant(options string) string { return "gcsFaultToleranceOptions: {" + options + "}" }
func embedded(storage string) string { return tolerant("backend: rocksdb, storage: {" + storage + "}") }

func TestFaultTolerance(t *testing.T) {
	redis, variable := tolerant("redisAddress: 'redis:6379'"), atHead+atRay+"env[0]"
	for m, want := range map[manifest]string{
		{spec: tolerant("redisAddress: 'rediss://[::1]:1,b:2', redisPassword: {value: sesame}")}: "",
		{spec: tolerant("redisAddress: '$(HOST):$(PORT)'")}:                                      "",
		{meta: ftEnabled, head: "rayStartParams: {redis-username: a, redis-password: sesame}"}:   "",
		{spec: embedded("size: 1Gi, accessModes: [ReadWriteOncePod], subPath: a/b")}:             "",

		{spec: tolerant("redisAddress: redis")}:                           atTolerance + "redisAddress",
		{spec: tolerant("redisAddress: 'redis:0'")}:                       atTolerance + "redisAddress",
		{spec: tolerant("redisAddress: 'http://redis:1'")}:                atTolerance + "redisAddress",
		{spec: tolerant("redisAddress: 'redis://:sesame@redis:1'")}:       atTolerance + "redisAddress",
		{spec: tolerant("redisPassword: {value: sesame, valueFrom: {}}")}: atTolerance + "redisPassword",
		{spec: tolerant("storage: {}")}:                                   atTolerance + "storage",
		{spec: redis, meta: ftEnabled}:                                    "metadata.annotations[ray.io/ft-enabled]",

		{spec: redis, meta: "annotations: {" + namespaceKey + ": a}"}: "metadata.annotations[" + namespaceKey + "]",

		{spec: redis, head: "rayStartParams: {redis-password: sesame}"}:                   atHead + "rayStartParams.redis-password",
		{spec: redis, ray: "env: [{name: REDIS_PASSWORD, value: sesame}]"}:                variable,
		{spec: redis, ray: "env: [{name: RAY_REDIS_ADDRESS}]"}:                            variable,
		{meta: ftEnabled, ray: "env: [{name: RAY_REDIS_ADDRESS, value: 'a:sesame@b:1'}]"}: variable,

		{spec: tolerant("backend: rocksdb, redisPassword: {value: sesame}")}:          atTolerance + "redisPassword",
		{spec: embedded("claimName: a, size: 1Gi")}:                                   atTolerance + "storage.size",
		{spec: embedded("claimName: A")}:                                              atTolerance + "storage.claimName",
		{spec: embedded("size: 0")}:                                                   atTolerance + "storage.size",
		{spec: embedded("accessModes: [RWO]")}:                                        atTolerance + "storage.accessModes[0]",
		{spec: embedded("subPath: a/../..")}:                                          atTolerance + "storage.subPath",
		{spec: embedded(""), ray: "env: [{name: RAY_gcs_storage}]"}:                   variable,
		{spec: embedded(""), pod: "volumes: [{name: gcs-storage}]"}:                   atHead + "template.spec.volumes[0]",
		{spec: embedded(""), ray: "volumeMounts: [{name: a, mountPath: /data/gcs/}]"}: atHead + atRay + "volumeMounts[0]",
	} {
		errs := Cluster(m.cluster(t))
		expect(t, m, errs, want)
		if strings.Contains(fmt.Sprint(errs), "sesame") {
			t.Errorf("%v quotes the password", errs)
		}
	}
}

func TestFaultToleranceWarnings(t *testing.T) {
	const address = "env: [{name: RAY_REDIS_ADDRESS, value: 'redis:1'}]"
	for m, want := range map[manifest]string{
		{meta: ftEnabled, ray: address}:                             "",
		{meta: ftEnabled, ray: "envFrom: [{secretRef: {name: a}}]"}: "",
		{meta: ftEnabled}:    "metadata.annotations[ray.io/ft-enabled]",
		{ray: address}:       atHead + atRay + "env[0]",
		{spec: tolerant("")}: atTolerance + "redisAddress",
		{spec: "rayVersion: 2.54.0, " + embedded("")}:                       atTolerance + "backend",
		{spec: embedded("claimName: a, deletionPolicy: DeleteWithCluster")}: atTolerance + "storage.deletionPolicy",
		{meta: "annotations: {ray.io/gcs-ft-deletion-timeout: 5m}"}:         "metadata.annotations[ray.io/gcs-ft-deletion-timeout]",
	} {
		c := m.cluster(t)
		expect(t, m, Cluster(c), "")
		expectNotes(t, m, Warnings(c), want)
	}
}

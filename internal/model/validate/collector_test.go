package validate

import "testing"

func TestCollector(t *testing.T) {
	const at = "spec.historyServerOptions.collectorOptions"
	with := func(backend, env string) string {
		return "historyServerOptions: {collectorOptions: {image: a, env: [{name: STORAGE_BACKEND, value: '" + backend + "'}, " + env + "]}}"
	}
	const bucket, account = "{name: GCS_BUCKET, valueFrom: {}}", "{name: AZURE_STORAGE_ACCOUNT_URL, value: a}"
	expectEach(t, map[manifest]string{
		{spec: with("gcs", bucket+", {name: RAY_DASHBOARD_ADDRESS, value: a}")}: "",
		{spec: with("azureblob", account)}:                                      "",

		{spec: "historyServerOptions: {}"}:                                                               at,
		{spec: "historyServerOptions: {collectorOptions: {}}"}:                                           at + ".image " + at + ".env",
		{spec: with("gcs", bucket+", {name: RAY_ROLE}")}:                                                 at + ".env[2]",
		{spec: with("s3", bucket)}:                                                                       at + ".env",
		{spec: with("aliyunoss", "{name: OSS_BUCKET, value: a}")}:                                        at + ".env " + at + ".env",
		{spec: with("azureblob", bucket)}:                                                                at + ".env",
		{spec: with("azureblob", account+", {name: AZURE_STORAGE_AUTH_MODE, value: connection_string}")}: at + ".env",
		{spec: with("gcs", bucket), pod: "initContainers: [{name: ray-history-collector}]"}:              atHead + "template.spec",
	})
}

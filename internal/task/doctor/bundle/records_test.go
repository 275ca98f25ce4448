package bundle

import (
	"strings"
	"testing"
)

func TestTheOperatorsRecordsLoseTheirConfigAndDigests(t *testing.T) {
	all := saved(t, `
metadata:
  annotations:
    raykeeper.io/serve: '{"config": "{\"applications\":[{\"args\":{\"a\":\"zq7wx-old\"}}]}", "digest": "zq7a", "session": "kept1"}'
    raykeeper.io/source: '{"hash": "zq7b", "synced": "zq7c"}'
    raykeeper.io/record: '{"work": "zq7d", "status": {"jobId": "kept2", "message": "refused zq7wx-old"}}'
`, "refused zq7wx-old today")
	if strings.Contains(all, "zq7") || !strings.Contains(all, "kept1") || !strings.Contains(all, "kept2") {
		t.Errorf("got:\n%s", all)
	}
}

package ray

import (
	"net/http"
	"regexp"
	"strings"
)

var (
	// pydantic1Error is one entry in the repr of a ValidationError of pydantic 1.
	pydantic1Error = regexp.MustCompile(`\{'loc': \((.*?),?\), 'msg': (?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")`)
	// pydantic2Header starts a ValidationError of pydantic 2, and pydantic2Error is one of its entries: a
	// path unless the whole config is at fault, then the indented cause. The user's input follows that.
	pydantic2Header = regexp.MustCompile(`(?m)(?:^|: )\d+ validation errors? for \S+$`)
	pydantic2Error  = regexp.MustCompile(`(?m)^(?:(\S.*)\n)?  (\S(?s:.*?)) \[type=\w+.*\]$`)
	// configFault marks a 500 that the config caused: pydantic lets other exceptions than ValueError
	// (and in version 1, TypeError) out of a validator, and some options are checked only when Serve starts.
	configFault = regexp.MustCompile(`(?m)^  File ".*, in (?:[\w.]+\.)?(?:parse_obj|model_validate)$` +
		`|^[\w.]*(?:ValidationError|RayServeConfigException): `)
	// storeFault marks a 400 that the config did not cause: Ray answers so for whatever its Serve
	// controller raises, even when that cannot reach the GCS.
	storeFault = regexp.MustCompile(`^[\w.]*(?:KVStoreError|RpcError|GetTimeoutError)\b`)
)

// rejectsConfig reports whether a failed deployment is the config's fault, and would fail again.
func rejectsConfig(reply *statusError) bool {
	switch reply.code {
	case http.StatusBadRequest:
		return !storeFault.MatchString(lastError(reply.body))
	case http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return true
	case http.StatusInternalServerError:
		return configFault.MatchString(reply.body)
	}
	return false
}

// describeRejection words a failed validation as "applications.0.name: cause".
func describeRejection(reply *statusError) string {
	var faults []string
	toPath := strings.NewReplacer(", '__root__'", "", "'__root__'", "", "'", "", ", ", ".")
	unescape := strings.NewReplacer(`\\`, `\`, `\'`, "'", `\n`, " ")
	for _, fault := range pydantic1Error.FindAllStringSubmatch(reply.body, 20) {
		path, cause := toPath.Replace(fault[1]), unescape.Replace(fault[2]+fault[3])
		// Ray's check of the whole config trips over the applications that were refused before.
		if path == "" && len(faults) > 0 && strings.Contains(cause, "'NoneType'") {
			continue
		}
		faults = append(faults, strings.TrimPrefix(path+": ", ": ")+strings.TrimSpace(cause))
	}
	faults = append(faults, pydantic2Faults(reply.body)...)
	if len(faults) > 0 {
		return firstBytes(strings.Join(faults, "; "), maxErrorText)
	}
	return reply.reason()
}

// pydantic2Faults leaves out the values that pydantic quotes, which may be secrets.
func pydantic2Faults(body string) (faults []string) {
	starts := pydantic2Header.FindAllStringIndex(body, -1)
	if len(starts) == 0 {
		return nil
	}
	for _, fault := range pydantic2Error.FindAllStringSubmatch(body[starts[len(starts)-1][1]:], 20) {
		cause := strings.TrimPrefix(strings.Join(strings.Fields(fault[2]), " "), "Value error, ")
		faults = append(faults, strings.TrimPrefix(fault[1]+": ", ": ")+cause)
	}
	return faults
}

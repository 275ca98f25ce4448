package annotation

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestErrors(t *testing.T) {
	for _, tc := range []struct {
		kind             Kind
		key, value, want string
	}{
		{RayCluster, "raykeeper.io/autoscaler", "native", ""},
		{RayCluster, "raykeeper.io/autoscaler", "", `Unsupported value: "": supported values: "native", "sidecar"`},
		{RayJob, "raykeeper.io/autoscaler", "checked with the cluster", ""},
		{RayJob, "raykeeper.io/log-tail", "False", `Unsupported value: "False": supported values: "true", "false"`},
		{RayCluster, "raykeeper.io/log-tail", "not read here", ""},
		{RayCluster, "ray.io/enable-serve-service", "never refused", ""},
		{RayService, "raykeeper.io/match-size", "no", `Unsupported value: "no": supported values: "true", "false"`},
		{RayService, "ray.io/initializing-timeout", "600", ""},
		{RayService, "ray.io/initializing-timeout", "-1m",
			`Invalid value: "-1m": must be a time above zero, such as "10m" or "600"; correct or remove it`},
		{RayCronJob, "raykeeper.io/history-limit", "0", ""},
		{RayCronJob, "raykeeper.io/history-limit", "-1",
			`Invalid value: "-1": is how many finished jobs stay; give a whole number from 0 to 2147483647, or remove it to keep all`},
	} {
		got := ""
		for _, err := range Errors(tc.kind, map[string]string{tc.key: tc.value}) {
			got += err.ErrorBody()
		}
		if got != tc.want {
			t.Errorf("%s=%q on a %s: got %q, want %q", tc.key, tc.value, tc.kind, got, tc.want)
		}
	}
}

func TestValuesOfCanariesAndQueues(t *testing.T) {
	for key, values := range map[string]struct{ good, bad []string }{
		"max-error-rate": {[]string{"5%", "0.5%", "0%"}, []string{"5", "0.05", "100%", "-1%", "NaN%", "5 %", "0,5%", ""}},
		"hold-at":        {[]string{"0", "25", "25%", "99"}, []string{"100", "-1", "2.5", "%", ""}},
		"max-jobs":       {[]string{"0", "2"}, []string{"-1", "2.0", "two", "2147483648", ""}},
		"priority":       {[]string{"10", "-1", "+3"}, []string{"high", "1.5", "2147483648", ""}},
	} {
		for _, value := range slices.Concat(values.good, values.bad) {
			refused := len(Errors(Of(Prefix + key).On[0], map[string]string{Prefix + key: value})) > 0
			if refused != slices.Contains(values.bad, value) {
				t.Errorf("%s=%q: refused is %t", key, value, refused)
			}
		}
	}
}

func TestWarning(t *testing.T) {
	const unknown = "is not an annotation that raykeeper knows, so it has no effect; "
	for _, tc := range []struct {
		kind      Kind
		key, want string
	}{
		{RayJob, "raykeeper.io/autoscaler", ""},
		{RayCronJob, "raykeeper.io/log-tail", ""},
		{RayService, "raykeeper.io/attempt", ""},
		{RayCluster, "ray.io/initializing-timeout", ""},
		{RayCluster, "lab.raykeeper.io/evict", ""},
		{RayCluster, "raykeeper.io/autoscalar", unknown + `did you mean "raykeeper.io/autoscaler"?`},
		{RayJob, "raykeeper.io/logTail", unknown + `did you mean "raykeeper.io/log-tail"?`},
		{RayService, "raykeeper.io/initializing-timeout", unknown + `did you mean "ray.io/initializing-timeout"?`},
		{RayJob, "raykeeper.io/attempts", unknown + "see docs/reference/annotations.md, or remove it"},
		{RayJob, "raykeeper.io/history-limit", "has no effect on a RayJob; move it to a RayCronJob, or remove it"},
		{RayCronJob, "raykeeper.io/autoscaler", ""},
		{PodTemplate, "raykeeper.io/max-jobs",
			"has no effect on a Pod template; move it to a RayCluster, RayJob, RayService or RayCronJob, or remove it"},
	} {
		if got := Warning(tc.kind, tc.key); got != tc.want {
			t.Errorf("%s on a %s: got %q, want %q", tc.key, tc.kind, got, tc.want)
		}
	}
}

func TestEveryEntryIsComplete(t *testing.T) {
	seen := map[string]bool{}
	for _, entry := range slices.Concat(Table, Labels, Finalizers) {
		if seen[entry.Key] {
			t.Errorf("%s is declared twice", entry.Key)
		}
		seen[entry.Key] = true
		if len(entry.On) == 0 || entry.Meaning == "" {
			t.Errorf("%s lacks its kinds or its meaning", entry.Key)
		}
		if !entry.Written && (entry.Type.Values == "" || entry.Default == "") {
			t.Errorf("%s is set by users, and lacks its type or its default", entry.Key)
		}
	}
}

func TestEveryKeyInTheRepositoryIsDeclared(t *testing.T) {
	declared := map[string]bool{}
	for _, entry := range slices.Concat(Table, Labels, Finalizers) {
		declared[entry.Key] = true
	}
	// A subdomain, such as the lab's, is not our prefix.
	keyPattern := regexp.MustCompile(`(?:^|[^.\w])(raykeeper\.io/\w(?:[-.\w]*\w)?)`)
	repository := os.DirFS("../../..")
	checkFile := func(path string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "/testdata/") {
			return err
		}
		text, err := fs.ReadFile(repository, path)
		for _, match := range keyPattern.FindAllSubmatch(text, -1) {
			if !declared[string(match[1])] {
				t.Errorf("%s names %s, which table.go lacks", path, match[1])
			}
		}
		return err
	}
	for _, folder := range []string{"api", "charts", "cmd", "deploy", "examples", "hack", "internal", "lab", "test"} {
		if err := fs.WalkDir(repository, folder, checkFile); err != nil {
			t.Error(err)
		}
	}
}

package manifest

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"
	"unicode/utf8"
)

// brokenRules returns the messages of the CEL rules in s that a new object's value breaks.
func brokenRules(value any, s *schema) (messages []string) {
	for _, rule := range s.XValidations {
		if holds, known := evaluate(rule.Rule, value); known && !holds {
			messages = append(messages, rule.Message)
		}
	}
	return messages
}

// evaluate is each CEL rule of the CRDs in Go. A test fails on a rule that is not known here.
func evaluate(rule string, self any) (holds, known bool) {
	fields, _ := self.(map[string]any)
	has := func(key string) bool { return fields[key] != nil }
	switch rule {
	case "self == oldSelf":
		return true, true
	case "self in ['ray.io/kuberay-operator', 'kueue.x-k8s.io/multikueue']":
		return self == "ray.io/kuberay-operator" || self == "kueue.x-k8s.io/multikueue", true
	case "!has(self.deletionRules) || !(has(self.onSuccess) || has(self.onFailure))":
		return !has("deletionRules") || !has("onSuccess") && !has("onFailure"), true
	case "has(self.deletionRules) || (has(self.onSuccess) && has(self.onFailure))":
		return has("deletionRules") || has("onSuccess") && has("onFailure"), true
	case "!(has(self.jobStatus) && has(self.jobDeploymentStatus))":
		return !has("jobStatus") || !has("jobDeploymentStatus"), true
	case "has(self.jobStatus) || has(self.jobDeploymentStatus)":
		return has("jobStatus") || has("jobDeploymentStatus"), true
	}
	return false, false
}

func outOfBounds(value any, s *schema) (complaints []string) {
	check := func(broken bool, format string, args ...any) {
		if broken {
			complaints = append(complaints, fmt.Sprintf(format, args...))
		}
	}
	size := func(n int, low, high *int64, unit string) {
		if low != nil {
			check(int64(n) < *low, "has %d %s; give at least %d", n, unit, *low)
		}
		if high != nil {
			check(int64(n) > *high, "has %d %s; give at most %d", n, unit, *high)
		}
	}
	number := func(n float64) {
		if s.Minimum != nil {
			check(n < *s.Minimum, "%v is too small; give at least %.0f", value, *s.Minimum)
		}
		if s.Maximum != nil {
			check(n > *s.Maximum, "%v is too large; give at most %.0f", value, *s.Maximum)
		}
	}
	switch value := value.(type) {
	case int64:
		number(float64(value))
	case float64:
		number(value)
	case []any:
		size(len(value), s.MinItems, s.MaxItems, "items")
	case string:
		size(utf8.RuneCountInString(value), s.MinLength, s.MaxLength, "characters")
		if allowed := choices(s); len(allowed) > 0 && !slices.Contains(allowed, value) {
			check(true, "%q is not allowed; %s", short(value), choose(value, allowed))
		}
		if s.Pattern != "" && !compiled(s.Pattern).MatchString(value) {
			check(s.XIntOrString, "%q is not a quantity; write it like 500m, 2 or 4Gi", short(value))
			check(!s.XIntOrString, "%q has the wrong form; make it match %s", short(value), s.Pattern)
		}
		if s.Format == "date-time" {
			_, err := time.Parse(time.RFC3339, value)
			check(err != nil, "%q is not a time; write it like 2026-01-31T09:00:00Z", short(value))
		}
	}
	return complaints
}

func choices(s *schema) (allowed []string) {
	for _, choice := range s.Enum {
		var text string
		if json.Unmarshal(choice.Raw, &text) == nil {
			allowed = append(allowed, text)
		}
	}
	return allowed
}

var patterns sync.Map

func compiled(pattern string) *regexp.Regexp {
	re, known := patterns.Load(pattern)
	if !known {
		re = regexp.MustCompile(pattern)
		patterns.Store(pattern, re)
	}
	return re.(*regexp.Regexp)
}

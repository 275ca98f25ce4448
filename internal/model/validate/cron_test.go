package validate

import (
	"strings"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestCronJob(t *testing.T) {
	const limit = "metadata.annotations[" + rayv1.AnnotationHistoryLimit + "]"
	for _, c := range []struct{ field, value, want string }{
		{"metadata.name", strings.Repeat("a", 36), ""},
		{"metadata.name", strings.Repeat("a", 37), "at most 36"},
		{"metadata.name", "a.b", "without dots"},
		{"spec.schedule", "@every 1m", ""},
		{"spec.schedule", "0 0 30 2 mon", ""},
		{"spec.schedule", "", "five fields"},
		{"spec.schedule", "0 * * * * *", "found 6"},
		{"spec.schedule", "60 * * * *", "above maximum"},
		{"spec.schedule", ", * * * *", "no value"},
		{"spec.schedule", "TZ=", "spec.timeZone"},
		{"spec.schedule", "CRON_TZ=UTC 0 * * * *", "spec.timeZone"},
		{"spec.schedule", "0 0 30 2 *", "never fires"},
		{"spec.schedule", "@every 59s", "once a minute"},
		{"spec.schedule", "@every -1h", "once a minute"},
		{"spec.schedule", strings.Repeat("1,", 600) + "1 * * * *", "longer than"},
		{"spec.timeZone", "Asia/Kathmandu", ""},
		{"spec.timeZone", "Mars/Olympus", "not a known time zone"},
		{"spec.timeZone", "Local", "no fixed zone"},
		{limit, "0", ""},
		{limit, "", "whole number"},
		{limit, "-1", "whole number"},
		{limit, "99999999999", "whole number"},
		{"spec.jobTemplate.runtimeEnvYAML", "[", "spec.jobTemplate"},
	} {
		cron := load[rayv1.RayCronJob](t, "../../../examples/raycronjob.yaml")
		if c.field == limit {
			cron.Annotations[rayv1.AnnotationHistoryLimit] = c.value
		} else {
			*map[string]*string{
				"metadata.name": &cron.Name, "spec.schedule": &cron.Spec.Schedule, "spec.timeZone": cron.Spec.TimeZone,
				"spec.jobTemplate.runtimeEnvYAML": &cron.Spec.JobTemplate.RuntimeEnvYAML,
			}[c.field] = c.value
		}
		errs := CronJob(cron)
		refused := len(errs) == 1 && errs[0].Field == c.field && strings.Contains(errs[0].Error(), c.want)
		if (c.want == "" && len(errs) > 0) || (c.want != "" && !refused) {
			t.Errorf("%s = %.40q: got %v, want %q", c.field, c.value, errs, c.want)
		}
	}
}

package doctor

import "github.com/raykeeper/raykeeper/internal/text/redact"

// hideSecrets takes the secrets that the objects give out of a report, which quotes logs and events.
func (o *objects) hideSecrets(report *Report) {
	var all []any
	all = appendPointers(all, o.clusters)
	all = appendPointers(all, o.jobs)
	all = appendPointers(all, o.services)
	all = appendPointers(all, o.crons)
	redact.Of(all...).Fields(report)
}

func appendPointers[T any](list []any, items []T) []any {
	for i := range items {
		list = append(list, &items[i])
	}
	return list
}

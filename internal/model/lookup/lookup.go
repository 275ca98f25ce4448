// Package lookup finds items in the lists of API objects, which stand in for maps.
package lookup

import "slices"

// Find returns the first item that matches, or nil. It points into the list.
func Find[T any](list []T, matches func(T) bool) *T {
	if i := slices.IndexFunc(list, matches); i >= 0 {
		return &list[i]
	}
	return nil
}

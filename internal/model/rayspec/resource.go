package rayspec

import "strings"

// Resource returns the name that one of Ray's kinds has in paths and roles, such as rayjobs.
func Resource(kind string) string { return strings.ToLower(kind) + "s" }

package startcmd

import "k8s.io/apimachinery/pkg/util/version"

// AtLeast reports whether rayVersion is known to be Ray 2.minor or later.
func AtLeast(rayVersion string, minor uint) bool {
	v, err := version.ParseGeneric(rayVersion)
	return err == nil && v.AtLeast(version.MajorMinor(2, minor))
}

// Before reports whether rayVersion is known to be older than Ray 2.minor.
func Before(rayVersion string, minor uint) bool {
	v, err := version.ParseGeneric(rayVersion)
	return err == nil && v.LessThan(version.MajorMinor(2, minor))
}

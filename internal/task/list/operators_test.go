package list

import "testing"

func TestImageVersion(t *testing.T) {
	for image, want := range map[string]string{
		"host:5000/a/b:1": "1", "host:5000/b": "latest", "b:1@sha256:f": "1", "b@sha256:f": "sha256:f",
	} {
		if got := imageVersion(image); got != want {
			t.Errorf("%s: got %q, want %q", image, got, want)
		}
	}
}

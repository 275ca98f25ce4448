package main

import (
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

func TestStale(t *testing.T) {
	tree := fstest.MapFS{
		"api/by-hand.go":        {Data: []byte("not generated")},
		crdDir + "/edited.yaml": {Data: []byte("old")},
		crdDir + "/fresh.yaml":  {Data: []byte("new")},
		rulesDir + "/left.yaml": {Data: []byte("old")},
	}
	got, err := stale(tree, files{
		"api/missing.go":        []byte("new"),
		crdDir + "/edited.yaml": []byte("new"),
		crdDir + "/fresh.yaml":  []byte("new"),
	})
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"api/missing.go", crdDir + "/edited.yaml", rulesDir + "/left.yaml"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("stale files (-want +got):\n%s", diff)
	}
}

package archive

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/raykeeper/raykeeper/internal/history/record"
)

func TestAnIndexThatCannotBeReadDeletesNothing(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, limits := t.TempDir(), Limits{Age: time.Hour}
	a, err := Open(t.Context(), "file://"+dir, limits)
	check(err)
	digest, err := a.PutFrontEnd(t.Context(), map[string][]byte{"index.html": []byte("page")})
	check(err)
	check(a.Save(t.Context(), &record.Record{Summary: record.Summary{ID: "one", FrontEnd: digest}}))
	check(a.Close())

	// A link to a folder is listed as an object, and cannot be read.
	summary := filepath.Join(dir, summaryKey("one"))
	check(os.Remove(summary))
	check(os.Symlink(t.TempDir(), summary))
	if _, err := Open(t.Context(), "file://"+dir, limits); err == nil {
		t.Fatal("a store with an unreadable summary has opened")
	}
	_, err = os.Stat(filepath.Join(dir, frontEndKey(digest)))
	check(err)
}

package archive

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	"github.com/raykeeper/raykeeper/internal/history/record"
)

const month = 30 * 24 * time.Hour

// fataler is a test, or one run of a property.
type fataler interface {
	Helper()
	Fatal(...any)
}

func check(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t fataler, dir string, limits Limits) *Archive {
	t.Helper()
	a, err := Open(context.Background(), "file://"+dir, limits)
	check(t, err)
	return a
}

// save stores a record that ended so long ago, or with 0 an open one, with a log that does not shrink.
func save(t *testing.T, a *Archive, id string, ago time.Duration, size int64) error {
	t.Helper()
	r := &record.Record{Summary: record.Summary{ID: id, Object: record.Object{UID: types.UID(id)}}}
	check(t, a.Save(t.Context(), r))
	if err := a.NewFolder(id, "pod").Append(t.Context(), "a.log", &record.Log{}, io.LimitReader(rand.Reader, size)); err != nil {
		return err
	}
	if ago > 0 {
		r.End = time.Now().Add(-ago)
	}
	return a.Save(t.Context(), r)
}

func wantRecords(t *testing.T, a *Archive, dir, want string) {
	t.Helper()
	folders, _ := os.ReadDir(filepath.Join(dir, records))
	var stored []string
	for _, folder := range folders {
		if _, known := a.Summary(folder.Name()); known {
			stored = append(stored, folder.Name())
		}
	}
	if got := strings.Join(stored, " "); got != want || len(folders) != len(stored) || len(a.entries) != len(stored) {
		t.Errorf("the archive knows %d records, and %q of the folders %v; want %q", len(a.entries), got, folders, want)
	}
}

func TestOldRecordsGo(t *testing.T) {
	dir := t.TempDir()
	a := open(t, dir, Limits{Age: month})
	check(t, errors.Join(save(t, a, "old", month+time.Hour, 1), save(t, a, "recent", month-time.Hour, 1), save(t, a, "running", 0, 1)))
	check(t, a.Prune(t.Context(), time.Now()))
	wantRecords(t, a, dir, "recent running")
	check(t, a.Prune(t.Context(), time.Now().Add(12*month)))
	wantRecords(t, open(t, dir, Limits{Age: month}), dir, "running")
}

func TestAFullStoreGivesUpItsOldestRecordsFirst(t *testing.T) {
	const mebibyte = 1 << 20
	dir := t.TempDir()
	a := open(t, dir, Limits{Age: month, Bytes: 5 * mebibyte})
	check(t, errors.Join(save(t, a, "second", time.Hour, 2*mebibyte), save(t, a, "first", 2*time.Hour, 2*mebibyte)))
	check(t, save(t, a, "running", 0, 2*mebibyte))
	wantRecords(t, a, dir, "running second")
	if err := save(t, a, "greedy", 0, 9*mebibyte); !errors.Is(err, ErrFull) {
		t.Errorf("got %v for a log that cannot fit", err)
	}
	wantRecords(t, a, dir, "greedy running")
	check(t, save(t, a, "result", time.Second, 0))
}

func TestRewritesTakeNoRoom(t *testing.T) {
	dir := t.TempDir()
	a := open(t, dir, Limits{Age: month, Bytes: 1 << 20})
	check(t, errors.Join(save(t, a, "kept", time.Hour, 1), save(t, a, "busy", 0, 1)))
	folder, log := a.NewFolder("busy", "pod"), &record.Log{}
	for range 50 {
		check(t, folder.Append(t.Context(), "b.log", log, io.LimitReader(rand.Reader, 4<<10)))
	}
	wantRecords(t, a, dir, "busy kept")
}

func TestFrontEndsAreSharedAndGoWithTheirLastRecord(t *testing.T) {
	a := open(t, t.TempDir(), Limits{Age: month})
	put := func(script string) string {
		digest, err := a.PutFrontEnd(t.Context(), map[string][]byte{"index.html": nil, "static/js/main.js": []byte(script)})
		check(t, err)
		return digest
	}
	used, same, other := put("ray"), put("ray"), put("a tenant's own")
	if used != same || used == other {
		t.Fatalf("got the digests %s, %s and %s", used, same, other)
	}
	check(t, a.Save(t.Context(), &record.Record{Summary: record.Summary{ID: "a", FrontEnd: used}}))
	check(t, a.Prune(t.Context(), time.Now().Add(2*frontEndGrace)))
	_, usedErr := a.FrontEnd(t.Context(), used)
	if _, err := a.FrontEnd(t.Context(), other); usedErr != nil || !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v for the one in use, and %v for the other", usedErr, err)
	}
}

func TestMergeKeepsWhatRayHasForgotten(t *testing.T) {
	a, table := open(t, t.TempDir(), Limits{Age: month}), &Table{ID: "a", Name: Jobs, Limit: 3}
	for i, step := range []struct {
		fresh, want string
		cut         bool
	}{
		{"a b", `a=0 b=0`, false},
		{"b c", `b=1 c=1 a=0`, false},
		{"", `b=1 c=1 a=0`, false},
		{"d !", `b=1 c=1 a=0`, false},
		{"d", `d=4 b=1 c=1`, true},
	} {
		cut, err := a.Merge(t.Context(), table, func(add func(string, any) error) error {
			for key := range strings.FieldsSeq(step.fresh) {
				if key == "!" {
					return io.ErrUnexpectedEOF
				}
				check(t, add(key, i))
			}
			return nil
		})
		var got []string
		for row, err := range a.Rows(t.Context(), "a", Jobs) {
			check(t, err)
			got = append(got, fmt.Sprintf("%s=%s", row.Key, row.Value))
		}
		if strings.Join(got, " ") != step.want || cut != step.cut || (err != nil) != strings.Contains(step.fresh, "!") {
			t.Errorf("after %q: got %q, %v and %v", step.fresh, got, cut, err)
		}
	}
}

func TestWhatCannotBeReadIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	check(t, save(t, open(t, dir, Limits{Age: month}), "good", time.Hour, 1))
	for name, content := range map[string]string{
		"later.json":  `{"version": 2, "id": "later", "end": "2001-01-01T00:00:00Z"}`,
		"empty.json":  ``,
		"escape.json": `{"version": 1, "id": "..", "end": "2001-01-01T00:00:00Z"}`,
		"a.json.tmp":  `{"vers`,
	} {
		check(t, os.WriteFile(filepath.Join(dir, summaries, name), []byte(content), 0o600))
	}
	wantRecords(t, open(t, dir, Limits{Age: month}), dir, "good")
	left, _ := filepath.Glob(filepath.Join(dir, summaries, "*"))
	for i := range left {
		left[i] = filepath.Base(left[i])
	}
	if diff := cmp.Diff([]string{"empty.json", "escape.json", "good.json", "later.json"}, left); diff != "" {
		t.Errorf("summaries (-want +got):\n%s", diff)
	}
}

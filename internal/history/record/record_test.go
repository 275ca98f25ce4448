package record

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestCut(t *testing.T) {
	for name, tc := range map[string]struct {
		log         Log
		size, share int64
		want        [2]int64
	}{
		"a log within its share stays whole": {size: 10 * Block, share: 10 * Block},
		"a longer one loses its middle":      {size: 100 * Block, share: 10 * Block, want: [2]int64{5 * Block, 95 * Block}},
		"a partial last block counts":        {size: 100*Block + 1, share: 10 * Block, want: [2]int64{5 * Block, 96 * Block}},
		"no share is less than three blocks": {size: 100 * Block, share: 1, want: [2]int64{Block, 98 * Block}},
		"a smaller share widens both sides": {
			Log{GapStart: 5 * Block, GapEnd: 95 * Block}, 100 * Block, 4 * Block, [2]int64{2 * Block, 98 * Block},
		},
		"a larger share brings nothing back": {
			Log{GapStart: Block, GapEnd: 98 * Block}, 100 * Block, 50 * Block, [2]int64{Block, 98 * Block},
		},
		"a larger share goes to the end then": {
			Log{GapStart: Block, GapEnd: 98 * Block}, 200 * Block, 50 * Block, [2]int64{Block, 151 * Block},
		},
	} {
		if start, end := tc.log.Cut(tc.size, tc.share); [2]int64{start, end} != tc.want {
			t.Errorf("%s: got the gap from block %d to %d", name, start/Block, end/Block)
		}
	}
}

func TestDivide(t *testing.T) {
	quiet := func(blocks int64, age time.Duration) Claim {
		return Claim{Log: &Log{Size: blocks * Block, Changed: time.Unix(0, 0).Add(-age)}}
	}
	growing := Claim{Log: &Log{Size: Block, Changed: time.Unix(0, 0).Add(-9 * time.Hour)}, Growth: 99 * Block}
	for name, tc := range map[string]struct {
		claims       []Claim
		limit, share int64
		dropped      []int
	}{
		"all fit":               {[]Claim{quiet(5, 0), quiet(5, 0)}, 10, 10, nil},
		"short logs stay whole": {[]Claim{quiet(2, 0), quiet(500, 0), growing}, 42, 20, nil},
		"the quietest go when all are short": {
			[]Claim{quiet(3, time.Hour), quiet(3, 2*time.Hour), quiet(3, 0), growing}, 7, 3, []int{1, 0},
		},
	} {
		share, drop := Divide(tc.claims, tc.limit*Block)
		var want []*Log
		for _, i := range tc.dropped {
			want = append(want, tc.claims[i].Log)
		}
		if share != tc.share*Block || !cmp.Equal(drop, want) {
			t.Errorf("%s: got a share of %d blocks, and dropped %v", name, share/Block, drop)
		}
	}
}

func TestQueryMatches(t *testing.T) {
	at := func(hour int) time.Time { return time.Date(2027, 1, 4, hour, 0, 0, 0, time.UTC) }
	records := []Summary{
		{
			ID: "job", Object: Object{KindJob, "train", "j"}, Owner: Object{"RayCronJob", "nightly", "n"},
			Result: Failed, Start: at(1), End: at(3),
		},
		{
			ID: "its-cluster", Object: Object{KindCluster, "train-x", "c"}, Owner: Object{KindJob, "train", "j"},
			Result: Ended, Start: at(1), End: at(3),
		},
		{
			ID: "serving", Object: Object{KindCluster, "shop-x", "d"}, Owner: Object{"RayService", "shop", "s"},
			Result: Running, Start: at(5),
		},
	}
	for want, query := range map[string]Query{
		"job serving":         {},
		"its-cluster serving": {Kind: KindCluster},
		"its-cluster":         {Name: "train-x"},
		"its-cluster ":        {ID: "its-cluster"},
		"job":                 {Kind: "RayCronJob", Name: "nightly"},
		"job ":                {Result: Failed, Since: at(2), Until: at(2)},
		"serving":             {Kind: "RayService", Name: "shop", UID: "s"},
		"serving ":            {Since: at(9)},
		"":                    {Kind: KindJob, Name: "train", UID: "an earlier one"},
		" ":                   {Namespace: "other", Limit: 7},
	} {
		sent, _ := url.ParseQuery(query.Encode())
		received, err := ParseQuery(sent)
		if err != nil || received != query {
			t.Errorf("%+v arrives as %+v: %v", query, received, err)
		}
		var got []string
		for _, s := range records {
			if query.Matches(&s) {
				got = append(got, s.ID)
			}
		}
		if strings.Join(got, " ") != strings.TrimSpace(want) {
			t.Errorf("%+v selects %q, want %q", query, got, want)
		}
	}
}

func TestBadQueriesNameTheField(t *testing.T) {
	for field, value := range map[string]string{"result": "great", "since": "yesterday", "until": "", "limit": "-1"} {
		if _, err := ParseQuery(url.Values{field: {value}}); err == nil || !strings.HasPrefix(err.Error(), field) {
			t.Errorf("%s=%s: got %v", field, value, err)
		}
	}
}

func TestSearch(t *testing.T) {
	search, err := NewSearch("err(or)?$")
	if err != nil {
		t.Fatal(err)
	}
	var found strings.Builder
	log := "fine\nan error\r\n" + strings.Repeat("x", maxLine+10) + "\n\xff err"
	if err := search.In(&found, "pod/a.out", strings.NewReader(log)); err != nil {
		t.Fatal(err)
	}
	if want := "pod/a.out:2:an error\npod/a.out:4:\xff err\n"; found.String() != want {
		t.Errorf("got %q, want %q", &found, want)
	}
	for _, pattern := range []string{"", "(", strings.Repeat("a", maxPattern+1)} {
		if _, err := NewSearch(pattern); err == nil {
			t.Errorf("%.10q is taken", pattern)
		}
	}
}

func TestScope(t *testing.T) {
	shared := Scope{Submissions: []string{"mine"}, Drivers: []string{"02000000"}}
	for _, tc := range []struct {
		name, driver    string
		ofOwn, ofShared bool
	}{
		{"job-driver-mine.log", "", true, true},
		{"job-driver-other.log", "", true, false},
		{"worker-ab-02000000-7.err", "02000000", true, true},
		{"worker-ab-03000000-7.err", "03000000", true, false},
		{"runtime_env_setup-02000000.log", "02000000", true, true},
		{"serve/replica_a.log", "", true, false},
		{"raylet.out", "", false, false},
	} {
		if (Scope{Own: true}).Covers(tc.name, tc.driver) != tc.ofOwn || shared.Covers(tc.name, tc.driver) != tc.ofShared {
			t.Errorf("%s is in the wrong scopes", tc.name)
		}
	}
}

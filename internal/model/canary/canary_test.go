package canary

import (
	"testing"
	"time"

	"math/rand/v2"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func failed(some, of int64) Measure { return Measure{Counts: Counts{Requests: of, Failed: some}} }

func partial(m Measure) Measure {
	m.Partial = true
	return m
}

func TestJudge(t *testing.T) {
	good, idle := failed(0, 1000), Measure{}
	for name, c := range map[string]struct {
		limit     float64
		next, old Measure
		want      Verdict
	}{
		"no errors":                             {5, failed(0, 20), good, Within},
		"at the limit":                          {5, failed(5, 100), good, Within},
		"past it":                               {5, failed(6, 100), good, Exceeded},
		"no requests":                           {5, idle, good, TooFew},
		"a few good ones":                       {5, failed(0, 19), good, TooFew},
		"a few bad ones":                        {5, failed(19, 19), good, TooFew},
		"a low limit needs more":                {1, failed(0, 99), good, TooFew},
		"one error does not pass it":            {1, failed(1, 20), good, TooFew},
		"two do":                                {1, failed(2, 20), good, Exceeded},
		"a limit of zero is met":                {0, failed(0, 20), good, Within},
		"and missed":                            {0, failed(1, 5000), good, Exceeded},
		"a tiny limit has a bound":              {0.0001, failed(0, 1000), good, Within},
		"the old cluster had no requests":       {5, failed(20, 20), idle, Exceeded},
		"it fails as often":                     {5, failed(100, 100), failed(900, 900), NoWorse},
		"it fails more often":                   {5, failed(30, 100), failed(90, 100), NoWorse},
		"it fails clearly less often":           {5, failed(90, 100), failed(30, 100), Exceeded},
		"the gap may be noise":                  {5, failed(52, 100), failed(48, 100), TooFew},
		"its few requests failed too":           {5, failed(50, 50), failed(3, 3), TooFew},
		"no metrics":                            {5, partial(idle), good, Unmeasured},
		"good requests of some Pods":            {5, partial(good), good, Unmeasured},
		"bad requests of some Pods":             {5, partial(failed(50, 50)), good, Exceeded},
		"nothing to compare bad ones with":      {5, failed(50, 50), partial(idle), Unmeasured},
		"good ones need nothing to compare":     {5, good, partial(idle), Within},
		"the old cluster was read till it went": {5, failed(50, 50), partial(good), Exceeded},
	} {
		if got := Judge(c.limit, c.next, c.old); got != c.want {
			t.Errorf("%s: got verdict %d, want %d", name, got, c.want)
		}
	}
}

// A database that both clusters share may fail half of their requests.
func TestAnOutageOfBothClustersIsSeldomBlamedOnTheNewOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	draw := func() Measure {
		m := failed(0, 200)
		for range m.Requests {
			m.Failed += random.Int64N(2)
		}
		return m
	}
	verdicts := map[Verdict]int{}
	for range 1000 {
		verdicts[Judge(5, draw(), draw())]++
	}
	if verdicts[Exceeded] > 5 || verdicts[NoWorse] < 400 {
		t.Errorf("the verdicts of 1000 draws are %v", verdicts)
	}
}

func TestWindow(t *testing.T) {
	var busy, quiet Window
	start := time.Unix(0, 0)
	for i := range 360 {
		busy.Add(start.Add(time.Duration(i)*10*time.Second), Counts{Requests: 1000}, 5)
		quiet.Add(start.Add(time.Duration(i)*time.Minute), Counts{Requests: 1}, 5)
	}
	busy.Add(start.Add(time.Hour), Counts{1000, 1000}, 5)
	busy.Add(start.Add(24*time.Hour), Counts{}, 5)
	if got, want := busy.Total(), (Counts{4000, 1000}); got != want {
		t.Errorf("after a good hour and ten bad seconds, a busy window has %v, not %v", got, want)
	}
	if got := quiet.Total().Requests; got != windowRequests {
		t.Errorf("a quiet window has %d requests", got)
	}
}

func TestAnAbortHoldsForOneSpecOfOneService(t *testing.T) {
	service := &rayv1.RayService{ObjectMeta: metav1.ObjectMeta{UID: "first", Generation: 2}}
	service.Annotations = map[string]string{rayv1.AnnotationRollout: Aborted(service, "new", "counts").String()}
	if got := RecordOf(service); got.Cluster != "new" || got.Abort == nil || got.Abort.Evidence != "counts" {
		t.Errorf("got %v", got)
	}
	edited, copied, damaged := service.DeepCopy(), service.DeepCopy(), service.DeepCopy()
	edited.Generation, copied.UID, damaged.Annotations[rayv1.AnnotationRollout] = 3, "second", `{"cluster": "new", "abort": 1}`
	for _, other := range []*rayv1.RayService{edited, copied, damaged} {
		if got := RecordOf(other); got != (Record{}) {
			t.Errorf("%v has the record %v", other.ObjectMeta, got)
		}
	}
}

package rayservice

import (
	"context"
	"errors"
	"testing"
)

func TestSilenceFollowsTheDashboardsError(t *testing.T) {
	refused, noServe := errors.New("connection refused"), errors.New("the dashboard answered 501")
	reset := func(port string) error { return errors.New("read tcp 10.0.0.1:" + port + "->10.0.0.2:8265: reset") }
	for name, tc := range map[string]struct {
		deployed bool
		errs     []error
		want     string
	}{
		"two failures":           {false, []error{refused, refused}, ""},
		"three":                  {false, []error{refused, refused, refused}, refused.Error()},
		"another error":          {false, []error{refused, refused, refused, noServe}, noServe.Error()},
		"another local port":     {false, []error{refused, refused, reset("40001"), reset("40002")}, reset("40001").Error()},
		"an answer":              {false, []error{refused, refused, refused, nil}, ""},
		"a timeout at start":     {false, []error{context.DeadlineExceeded}, ""},
		"a timeout in service":   {true, []error{context.DeadlineExceeded}, context.DeadlineExceeded.Error()},
		"one refusal in service": {true, []error{refused}, ""},
	} {
		var f follower
		if tc.deployed {
			f.word.taken.digest = "taken"
		}
		for _, err := range tc.errs {
			f.count(err)
		}
		if last := tc.errs[len(tc.errs)-1]; f.word.silence != tc.want || f.word.failing != (last != nil) {
			t.Errorf("%s: got %+v, want the silence %q", name, f.word, tc.want)
		}
	}
}

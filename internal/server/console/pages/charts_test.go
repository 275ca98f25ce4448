package pages

import (
	"testing"
	"time"

	"github.com/raykeeper/raykeeper/internal/task/live"
)

func TestAChartDrawsOnlyWhatIsKnown(t *testing.T) {
	chart := Chart{
		From: time.Unix(100, 0), Until: time.Unix(200, 0),
		Points: []live.Point{{Unix: 95, Have: 1}, {Unix: 110, Have: 3}, {Unix: 190, Have: 4}},
	}
	for holds, want := range map[time.Duration]string{
		0:                "M0.0 1000V750.0H100.0V250.0H900.0V0.0H1000.0V1000Z",
		20 * time.Second: "M0.0 1000V750.0H100.0V250.0H300.0V1000ZM900.0 1000V0.0H1000.0V1000Z",
	} {
		if chart.Holds = holds; chart.outline(have, true) != want {
			t.Errorf("%s: got %s", holds, chart.outline(have, true))
		}
	}
}

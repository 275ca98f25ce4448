// Package pages holds the console's templates. They show what they are given, and ask nothing of anybody. Every link is
// relative to the page's base, and every text from a cluster passes through templ's escaping.
package pages

import (
	"fmt"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/raykeeper/raykeeper/internal/task/live"
)

// Section is the pages of one kind.
type Section struct{ Kind, Path, Title, Noun string }

// The sections.
var (
	Clusters  = Section{live.KindCluster, "clusters", "Clusters", "cluster"}
	Jobs      = Section{live.KindJob, "jobs", "Jobs", "job"}
	Schedules = Section{live.KindSchedule, "schedules", "Schedules", "schedule"}
	Services  = Section{live.KindService, "services", "Services", "service"}

	Sections = []Section{Clusters, Jobs, Schedules, Services}
)

// SectionOf returns that of a kind, or the zero Section.
func SectionOf(kind string) Section {
	for _, section := range Sections {
		if section.Kind == kind {
			return section
		}
	}
	return Section{}
}

// Object returns the address of an object's page, or of one below it.
func (s Section) Object(namespace, name string, below ...string) string {
	return path.Join(s.Path, url.PathEscape(namespace), url.PathEscape(name), path.Join(below...))
}

// History stands in for a section in the addresses of records, which have an id for a name.
var History = Section{Path: "past"}

// AddressOf returns the page of a row, or one below it.
func AddressOf(row *live.Row, below ...string) string {
	if row.Record != "" {
		return History.Object(row.Namespace, row.Record, below...)
	}
	return SectionOf(row.Kind).Object(row.Namespace, row.Name, below...)
}

// With returns an address with a query, given as keys and values in turn. It leaves out those that are empty.
func With(address string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	if len(query) == 0 {
		return address
	}
	return address + "?" + query.Encode()
}

// Tone is the colour in which a state shows. Each state also has its word, so colour is never the only sign.
type Tone string

// The tones.
const (
	Good  Tone = "good"
	Busy  Tone = "busy"
	Wary  Tone = "wary"
	Bad   Tone = "bad"
	Quiet Tone = "quiet"
)

// ToneOf returns that of a state.
func ToneOf(state live.State) Tone {
	switch state {
	case live.Failing, live.Failed:
		return Bad
	case live.Ready, live.Scheduled, live.Succeeded:
		return Good
	case live.Starting, live.Updating, live.Running:
		return Busy
	case live.Queued, live.Deleting:
		return Wary
	default:
		return Quiet
	}
}

// Sentence makes one of a message. A name at its start keeps its case, if it can be told from a word.
func Sentence(text string) string {
	if text == "" {
		return ""
	}
	text = strings.TrimSuffix(text, ".") + "."
	if word, _, _ := strings.Cut(text, " "); strings.ContainsAny(strings.TrimSuffix(word, "."), "./-") {
		return text
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

// Amount writes a number with at most two decimals.
func Amount(n float64) string { return strconv.FormatFloat(float64(int64(n*100+0.5))/100, 'f', -1, 64) }

func instant(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// clock is what a time shows until the page's script has put it in the reader's terms.
func clock(t time.Time) string { return t.UTC().Format("Jan 2 15:04 UTC") }

func span(start, end time.Time) string { return duration.HumanDuration(max(end.Sub(start), 0)) }

// percent returns a share as a length in SVG.
func percent(part, whole float64) string {
	if whole <= 0 {
		return "0%"
	}
	return fmt.Sprintf("%.1f%%", 100*min(max(part/whole, 0), 1))
}

package redact

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

const (
	// window is the length of a piece by which a long value is known, even if it was cut, wrapped or escaped.
	window = 12
	// A value shorter than shortSecret is sought only as a whole word.
	shortSecret = 8
	// shortest is the length below which a value says nothing, and is in every log.
	shortest = 3
	// shortestStub is the least of a value that is known beside the dots of a cut.
	shortestStub = 4

	startSlots = 1 << 11
)

// Scrubber removes known values from a text, and all that Text removes. A nil one knows no value.
type Scrubber struct {
	// pieces holds every window of the long values, and the short ones whole.
	pieces map[string]bool
	// starts has a bit for each length of the pieces whose first bytes have that slot.
	starts [startSlots]uint16
	// stubs holds the beginnings and the ends of values that are shorter than a window.
	stubs map[string]bool
	// whole holds the values that are sought only in full and as they are.
	whole []string
}

func newScrubber() *Scrubber { return &Scrubber{pieces: map[string]bool{}, stubs: map[string]bool{}} }

// learn adds a value in all its spellings, but for the pieces that are public.
func (s *Scrubber) learn(value string, certain bool, public map[string]bool) {
	for _, form := range forms(value, certain) {
		for _, piece := range pieces(form) {
			if len(piece) >= shortest && strings.TrimSpace(piece) != "" && !public[piece] {
				s.pieces[piece] = true
				s.starts[slot(piece)] |= 1 << len(piece)
			}
		}
	}
	for n := shortestStub; certain && n < min(window, len(value)); n++ {
		s.stubs[value[:n]], s.stubs[value[len(value)-n:]] = true, true
	}
}

// forms returns the spellings in which a value may recur.
func forms(value string, certain bool) []string {
	all := []string{value, strings.TrimSpace(value), strings.ReplaceAll(value, "$$", "$"), strings.ReplaceAll(value, `'\''`, "'")}
	if certain {
		all = append(all, shellword.Parse(value).Text)
	}
	if plain, err := url.QueryUnescape(value); err == nil {
		all = append(all, plain)
	}
	if plain, err := strconv.Unquote(`"` + value + `"`); err == nil {
		all = append(all, plain)
	}
	for _, plain := range slices.Compact(slices.Sorted(slices.Values(all))) {
		inJSON, _ := json.Marshal(plain) // A string always encodes.
		quoted := strconv.Quote(plain)
		all = append(all, string(inJSON[1:len(inJSON)-1]), quoted[1:len(quoted)-1], url.QueryEscape(plain), url.PathEscape(plain),
			shellword.Escape(plain), strings.ReplaceAll(plain, "'", `'\''`), strings.ReplaceAll(plain, "'", `\'`),
			strings.Join(strings.Fields(plain), " "), base64.RawStdEncoding.EncodeToString([]byte(plain)))
		if certain {
			for line := range strings.Lines(plain) {
				all = append(all, strings.TrimSpace(line))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

func pieces(text string) (all []string) {
	if len(text) <= window {
		return []string{text}
	}
	for i := 0; i+window <= len(text); i++ {
		all = append(all, text[i:i+window])
	}
	return all
}

// piecesOfNames includes the dash with which the names of children go on.
func piecesOfNames(names map[string]bool) map[string]bool {
	all := map[string]bool{}
	for name := range names {
		for _, piece := range append(pieces(name), pieces(name+"-")...) {
			all[piece] = true
		}
	}
	return all
}

func slot(text string) int { return (int(text[0])*961 + int(text[1])*31 + int(text[2])) % startSlots }

// Text returns text without the known values, and without what looks like a secret. Its result
// passes a second call unchanged, so a stored status settles.
func (s *Scrubber) Text(text string) string {
	for range maxRounds {
		// A colour code between a name and its value would hide both from the search.
		plain := Uncoloured(text)
		clean := replace(plain, append(findPatterns(plain, false), s.find(plain)...), Removed)
		if clean == text {
			return text
		}
		text = clean
	}
	return Removed
}

// find returns the places of the known values. It never looks into a mark that is there already.
func (s *Scrubber) find(text string) (spans []span) {
	if s == nil {
		return nil
	}
	offset := 0
	for part := range strings.SplitSeq(text, Removed) {
		for _, found := range slices.Concat(s.findPieces(part), s.findStubs(part), findWhole(part, s.whole)) {
			spans = append(spans, span{offset + found.start, offset + found.end})
		}
		offset += len(part) + len(Removed)
	}
	return spans
}

func (s *Scrubber) findPieces(text string) (spans []span) {
	for i := 0; i+shortest <= len(text); i++ {
		lengths := s.starts[slot(text[i:])]
		for n := min(window, len(text)-i); lengths != 0 && n >= shortest; n-- {
			piece := text[i : i+n]
			if lengths&(1<<n) == 0 || !s.pieces[piece] || (n < shortSecret && !wholeWord(text, i, i+n)) {
				continue
			}
			// The space around a value stays, so that lines and words do.
			start := i + n - len(strings.TrimLeft(piece, " \n"))
			spans = append(spans, span{start, i + len(strings.TrimRight(piece, " \n"))})
			break
		}
	}
	return spans
}

// findStubs finds what a cut has left of a value, on either side of "..." or " [...] ".
func (s *Scrubber) findStubs(text string) (spans []span) {
	for _, dots := range occurrences(text, "...") {
		last := len(strings.TrimSuffix(text[:dots.start], " ["))
		next := len(text) - len(strings.TrimPrefix(text[dots.end:], "] "))
		for n := shortestStub; n < window; n++ {
			for _, stub := range []span{{last - n, last}, {next, next + n}} {
				if stub.start >= 0 && stub.end <= len(text) && s.stubs[stub.in(text)] && wholeWord(text, stub.start, stub.end) {
					spans = append(spans, stub)
				}
			}
		}
	}
	return spans
}

func findWhole(text string, values []string) (spans []span) {
	for _, value := range values {
		for _, found := range occurrences(text, value) {
			if len(value) >= shortSecret || wholeWord(text, found.start, found.end) {
				spans = append(spans, found)
			}
		}
	}
	return spans
}

func occurrences(text, part string) (spans []span) {
	for done := 0; ; {
		i := strings.Index(text[done:], part)
		if i < 0 {
			return spans
		}
		done += i + len(part)
		spans = append(spans, span{done - len(part), done})
	}
}

func wholeWord(text string, start, end int) bool {
	letter := func(i int) bool { return i >= 0 && i < len(text) && isAlphanumeric(text[i]) }
	// The letter of an escape such as \n, or of a flag such as -p, is no part of the word.
	escaped := start >= 2 && (text[start-2] == '\\' || text[start-2] == '-')
	return (!letter(start-1) || escaped) && !letter(end)
}

package ray

import "strings"

// lastError reduces a Python traceback to what follows its last frame. Other text is only cut.
func lastError(body string) string {
	// The head wraps an agent's traceback in a sentence, whose full stop lands on a line of its own.
	body = strings.TrimSuffix(strings.TrimSpace(body), "\n.")
	if frame := strings.LastIndex(body, "\n  File \""); frame >= 0 {
		for body = body[frame+1:]; strings.HasPrefix(body, " "); {
			_, body, _ = strings.Cut(body, "\n")
		}
	}
	return firstBytes(strings.TrimSpace(body), maxErrorText)
}

// firstBytes returns valid UTF-8 of at most limit bytes, which shares no memory with s.
func firstBytes(s string, limit int) string {
	if len(s) > limit {
		s = s[:limit-len("...")] + "..."
	}
	return strings.Clone(strings.ToValidUTF8(s, ""))
}

// bothEnds shortens text by cutting out its middle, since a failed setup names its step first and its cause last.
func bothEnds(s string, limit int) string {
	if len(s) <= limit {
		return strings.Clone(s)
	}
	start := firstBytes(s, limit/4) + "\n"
	return start + LastLines(s, limit-len(start))
}

// LastLines returns the whole lines at the end of s that fit in limit bytes, as valid UTF-8. If the
// last line alone is longer, it returns the end of that.
func LastLines(s string, limit int) string {
	if cut := len(s) - max(limit, 0); cut > 0 {
		if next := strings.IndexByte(s[cut-1:], '\n'); next >= 0 && cut+next < len(s) {
			cut += next
		}
		s = s[cut:]
	}
	return strings.Clone(strings.ToValidUTF8(s, ""))
}

package record

import (
	"cmp"
	"slices"
	"time"
)

const (
	// Block is the length of the pieces in which a log is stored. Only a log's last block is ever written again.
	Block = 256 << 10
	// LeastShare is the least to which a log is cut: its first block, its last one, and a whole one before that.
	LeastShare = 3 * Block
)

// Logs is the index of one folder of logs, by path.
type Logs map[string]*Log

// Log says which bytes of one file are stored. Offsets count from the first byte that was not dropped.
type Log struct {
	Size int64 `json:"size"`
	// The bytes from GapStart to GapEnd were left out to keep the session's cap. Both are multiples of Block.
	GapStart int64 `json:"gapStart,omitempty"`
	GapEnd   int64 `json:"gapEnd,omitempty"`
	// Dropped counts the bytes before offset 0 that were given up.
	Dropped int64 `json:"dropped,omitempty"`
	// Breaks counts the places at which an unknown number of bytes is missing.
	Breaks int `json:"breaks,omitempty"`
	// Job is the driver's id of the job that a worker's output belongs to.
	Job     string    `json:"job,omitempty"`
	Changed time.Time `json:"changed"`

	// Base is the offset at which the file in the Pod begins. It moves when Ray rotates the file.
	Base int64 `json:"base,omitempty"`
	// Mark is the checksum of that file's first MarkLength bytes, by which a rotation is noticed.
	Mark       uint32 `json:"mark,omitempty"`
	MarkLength int    `json:"markLength,omitempty"`
	// LastLine and Restarts say how far the output of a container has been read.
	LastLine time.Time `json:"lastLine,omitzero"`
	Restarts int32     `json:"restarts,omitempty"`
}

// Gap returns the number of bytes that were left out of the middle.
func (l *Log) Gap() int64 { return l.GapEnd - l.GapStart }

// Kept returns the number of bytes that are stored.
func (l *Log) Kept() int64 { return l.Size - l.Gap() }

// Holds reports whether the byte at an offset is stored.
func (l *Log) Holds(offset int64) bool {
	return offset < l.Size && (offset < l.GapStart || offset >= l.GapEnd)
}

// Cut returns the gap with which the log, grown to a size, keeps within its share. A gap only ever widens.
func (l *Log) Cut(size, share int64) (start, end int64) {
	share = max(share, LeastShare)
	if size-l.Gap() <= share {
		return l.GapStart, l.GapEnd
	}
	start = share / 2 / Block * Block
	if l.Gap() > 0 {
		start = min(start, l.GapStart)
	}
	tailStart := size - (share - start)
	return start, max(l.GapEnd, (tailStart+Block-1)/Block*Block)
}

// Drop gives up all that is stored. What the file gains later is kept again.
func (l *Log) Drop() {
	l.Dropped += l.Size
	l.Base -= l.Size
	l.Size, l.GapStart, l.GapEnd = 0, 0, 0
}

// Claim is the room that a log asks for.
type Claim struct {
	Log *Log
	// Growth is what the file has gained since it was copied.
	Growth int64
}

// Divide shares a session's cap among its logs. Short logs stay whole, and the long ones get equal shares of the rest.
// If the least share for each is still too much, the logs that changed longest ago are to be dropped.
func Divide(claims []Claim, limit int64) (share int64, drop []*Log) {
	wanted := func(c Claim) int64 { return c.Log.Kept() + c.Growth }
	var total, least int64
	for _, c := range claims {
		total, least = total+min(wanted(c), limit+1), least+min(wanted(c), LeastShare)
	}
	if total <= limit {
		return limit, nil
	}
	claims = slices.Clone(claims)
	if least > limit {
		slices.SortFunc(claims, func(a, b Claim) int { return a.Log.Changed.Compare(b.Log.Changed) })
		for _, c := range claims {
			if least > limit && c.Growth == 0 && wanted(c) > 0 {
				drop, least = append(drop, c.Log), least-min(wanted(c), LeastShare)
			}
		}
		return LeastShare, drop
	}
	slices.SortFunc(claims, func(a, b Claim) int { return cmp.Compare(wanted(a), wanted(b)) })
	for i, c := range claims {
		share = limit / int64(len(claims)-i)
		if wanted(c) > share {
			break
		}
		limit -= wanted(c)
	}
	return max(share, LeastShare), nil
}

package collect

import (
	"context"

	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// fetch stores what a log has gained, but for the part that its share would cut out again. fetching bounds the reading,
// and ctx the storing, so that what has been read by the deadline is kept.
func (g gain) fetch(ctx, fetching context.Context, share int64, known secrets) error {
	copyUpTo := func(l *record.Log, size int64) error {
		if size <= l.Size {
			return nil
		}
		part, _, err := g.pod.files.Read(fetching, g.path, l.Size-l.Base, size-l.Base)
		if err != nil {
			return err
		}
		defer part.Close()
		return g.folder.Append(ctx, g.name, l, known.mask(part, size-l.Size, !ray.UserLog(g.name)))
	}
	if start, end := g.log.Cut(g.size, share); end > g.log.Size {
		if err := copyUpTo(g.log, start); err != nil {
			return err
		}
		// The old end of the log is given up only once some of the new end is stored.
		next := *g.log
		next.GapStart, next.GapEnd, next.Size = start, end, end
		err := copyUpTo(&next, g.size)
		if next.Size > end {
			g.folder.Replace(g.name, g.log, next)
		}
		if err != nil {
			return err
		}
	}
	err := copyUpTo(g.log, g.size)
	if err == nil && g.rotated {
		g.log.Base, g.log.Mark, g.log.MarkLength = g.log.Size, 0, 0
	}
	return err
}

package collect

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/ray"
)

const (
	// markLength is how much of a file's beginning is read to tell its size, and whether it is still the same file.
	markLength = ray.LogStart
	// A Pod's logs that changed last are looked at in every round, and the others take turns. Each look is a request
	// to the node's agent, and a node that has run many workers has thousands of files.
	watchedLogs  = 400
	quietPerTurn = 100
	// Past maxRayLogs files in one Pod only the user's logs are taken, and past maxLogs none.
	maxRayLogs = 20_000
	maxLogs    = 60_000
	maxFolders = 100
)

var (
	// noLog matches what is in the log folder and is no log: dumps that are rewritten in place, locks, the results of
	// profilers, and exports that repeat the state with every runtime environment.
	noLog = regexp.MustCompile(`^debug_state.*\.txt$|\.lock$|^(export_events|nsight|profiles|rocprof_sys)/`)
	// rotatedLog matches the name that Python or Ray's core gives a log that it has closed: a.log.1 or a.1.log.
	rotatedLog = regexp.MustCompile(`^(.+)\.\d{1,2}(\.out|\.err|\.log)?$`)
)

// gain is a log that has grown.
type gain struct {
	*harvest
	// name is the log's in the archive, and path that of the file from which it is to be read.
	name, path string
	log        *record.Log
	// size is what the log's will be.
	size int64
	// rotated means that the file is closed, and that the log goes on in a new one.
	rotated bool
}

// probe finds out which of a Pod's logs have grown.
func (s *session) probe(ctx context.Context, h *harvest, now time.Time) error {
	token, err := h.pod.files.Token(ctx)
	if err != nil {
		return err
	}
	s.shared.learnToken(token)
	paths, err := s.listLogs(ctx, h.pod)
	if err != nil {
		return err
	}
	for _, name := range s.chooseLogs(h, paths) {
		if err := h.probeLog(ctx, name, paths, now); err != nil && !ray.NotFound(err) {
			return err
		}
	}
	return nil
}

// listLogs returns the path of each log, by the name that it has in the archive.
func (s *session) listLogs(ctx context.Context, pod *livePod) (map[string]string, error) {
	paths := map[string]string{}
	for folders, listed := []string{""}, 0; len(folders) > 0; folders, listed = folders[1:], listed+1 {
		if listed == maxFolders {
			s.shared.lack("folders", fmt.Sprintf("Only %d folders of a Pod's logs are copied, and Pod %s has more.", maxFolders, pod.Name))
			break
		}
		asking, cancel := context.WithTimeout(ctx, stallTime)
		entries, unsafe, err := pod.files.List(asking, folders[0])
		cancel()
		if err != nil && (listed == 0 || !ray.NotFound(err)) {
			return nil, err
		}
		if unsafe > 0 {
			s.shared.lack("names", fmt.Sprintf("Files in the log folder of Pod %s are left out, since their names are not safe.", pod.Name))
		}
		for _, entry := range slices.DeleteFunc(entries, noLog.MatchString) {
			if name := ray.LogName(entry); strings.HasSuffix(entry, "/") {
				folders = append(folders, entry)
			} else {
				paths[name] = cmp.Or(paths[name], entry)
			}
		}
	}
	return paths, nil
}

// chooseLogs returns the logs to look at in this round: the new ones, and then the others by their last change.
func (s *session) chooseLogs(h *harvest, paths map[string]string) []string {
	logs := h.folder.Logs
	var fresh, known []string
	for name := range paths {
		switch rotated := rotatedLog.FindStringSubmatch(name); {
		case rotated != nil && paths[rotated[1]+rotated[2]] != "":
		case logs[name] != nil:
			known = append(known, name)
		case len(logs)+len(fresh) < maxRayLogs || (len(logs)+len(fresh) < maxLogs && ray.UserLog(name)):
			fresh = append(fresh, name)
		default:
			s.shared.lack("files", fmt.Sprintf("Pod %s has more than %d log files, and some are left out.", h.pod.Name, maxRayLogs))
		}
	}
	if h.pod.last || len(known) <= watchedLogs+quietPerTurn {
		return append(fresh, known...)
	}
	s.shared.lack("turns", fmt.Sprintf("Pod %s has had more than %d log files, so its quiet ones may be copied more than 30 s late.",
		h.pod.Name, watchedLogs+quietPerTurn))
	slices.SortFunc(known, func(a, b string) int { return cmp.Or(logs[b].Changed.Compare(logs[a].Changed), strings.Compare(a, b)) })
	quiet := known[watchedLogs:]
	if h.folder.turn >= len(quiet) {
		h.folder.turn = 0
	}
	turn := quiet[h.folder.turn:min(len(quiet), h.folder.turn+quietPerTurn)]
	h.folder.turn += quietPerTurn
	return slices.Concat(fresh, known[:watchedLogs], turn)
}

func (h *harvest) probeLog(ctx context.Context, name string, paths map[string]string, now time.Time) error {
	start, size, err := h.readStart(ctx, paths[name])
	if err != nil {
		return err
	}
	l := h.folder.Logs[name]
	if l == nil {
		l = &record.Log{Changed: now}
		if rotatedPath(name, paths) != "" {
			l.Breaks++
		}
		h.folder.Logs[name] = l
		h.folder.changed.Store(true)
	}
	if !continues(l, start, size) {
		if found, err := h.probeRotated(ctx, name, rotatedPath(name, paths), l); found || err != nil {
			return err
		}
		l.Base, l.Breaks = l.Size, l.Breaks+1
		h.folder.changed.Store(true)
	}
	l.Mark, l.MarkLength, l.Job = crc32.ChecksumIEEE(start), len(start), cmp.Or(ray.JobOfLog(name, start), l.Job)
	if l.Base+size > l.Size {
		h.gains = append(h.gains, gain{harvest: h, name: name, path: paths[name], log: l, size: l.Base + size})
	}
	return nil
}

// probeRotated looks for the rest of a log under the name to which its file was moved.
func (h *harvest) probeRotated(ctx context.Context, name, path string, l *record.Log) (found bool, err error) {
	if path == "" {
		return false, nil
	}
	start, size, err := h.readStart(ctx, path)
	if err != nil || !continues(l, start, size) {
		return false, err
	}
	h.gains = append(h.gains, gain{harvest: h, name: name, path: path, log: l, size: l.Base + size, rotated: true})
	h.behind = true // The new file is read in the next round.
	return true, nil
}

func rotatedPath(name string, paths map[string]string) string {
	extension := path.Ext(name)
	return cmp.Or(paths[name+".1"], paths[strings.TrimSuffix(name, extension)+".1"+extension])
}

// continues reports whether a file with this beginning and size is the one that a log was read from.
func continues(l *record.Log, start []byte, size int64) bool {
	return l.Base+size >= l.Size && len(start) >= l.MarkLength && crc32.ChecksumIEEE(start[:l.MarkLength]) == l.Mark
}

func (h *harvest) readStart(ctx context.Context, path string) (start []byte, size int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, stallTime)
	defer cancel()
	part, size, err := h.pod.files.Read(ctx, path, 0, markLength)
	if err != nil {
		return nil, 0, err
	}
	defer part.Close()
	start, err = io.ReadAll(part)
	return start, size, err
}

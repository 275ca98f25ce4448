package ray

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxLogListing = 16 << 20
	maxLogName    = 512
)

// listedName matches an entry of the page that aiohttp makes of a folder. The link's text is taken, and not its
// target, which the API server's proxy rewrites.
var listedName = regexp.MustCompile(`<li><a href="[^"]*">([^<]*)</a>`)

// LogFiles is a client of the agent on one node, which serves the node's log folder as static files. Unlike the
// head's log API it gives any range of bytes, and it needs no head. It sets no deadlines.
type LogFiles struct{ *dashboard }

// NewLogFiles returns a client of the agent at HOST:PORT. It connects on first use.
func NewLogFiles(address string, options ...Option) *LogFiles {
	return &LogFiles{dashboard: newDashboard(address, options)}
}

// NewRemoteLogFiles is NewLogFiles for the agent at the end of a route.
func NewRemoteLogFiles(route Route, options ...Option) *LogFiles {
	return &LogFiles{dashboard: newRemoteDashboard(route, options)}
}

// SafeLogName reports whether a path stays within the folder that it is joined to, on any system, and can be shown.
func SafeLogName(name string) bool {
	unfit := func(r rune) bool { return r == '\\' || unicode.IsControl(r) }
	return len(name) <= maxLogName && name != "." && utf8.ValidString(name) && fs.ValidPath(name) && !strings.ContainsFunc(name, unfit)
}

// List returns the paths in a folder, which is "" or ends in a slash, as do the folders in it. Any program in the
// Pod can choose the names, so unsafe counts those that were left out.
func (l *LogFiles) List(ctx context.Context, folder string) (paths []string, unsafe int, err error) {
	reply, err := l.open(ctx, http.MethodGet, logPath(folder), nil)
	if err != nil {
		return nil, 0, err
	}
	defer reply.Close()
	page, err := readAtMost(reply, maxLogListing)
	if err != nil {
		return nil, 0, err
	}
	for _, match := range listedName.FindAllSubmatch(page, -1) {
		entry := html.UnescapeString(string(match[1]))
		if name := strings.TrimSuffix(entry, "/"); SafeLogName(folder+name) && !strings.Contains(name, "/") {
			paths = append(paths, folder+entry)
		} else {
			unsafe++
		}
	}
	return paths, unsafe, nil
}

// Read returns the bytes of a file between two offsets, as far as it goes, and its whole size.
func (l *LogFiles) Read(ctx context.Context, path string, from, to int64) (part io.ReadCloser, size int64, err error) {
	reply, err := l.openWith(ctx, http.MethodGet, logPath(path), nil, http.Header{"Range": {fmt.Sprintf("bytes=%d-%d", from, to-1)}})
	if from == 0 && answered(err, http.StatusRequestedRangeNotSatisfiable) {
		return http.NoBody, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	given, total, _ := strings.Cut(reply.header.Get("Content-Range"), "/")
	size, err = strconv.ParseInt(total, 10, 56)
	if err != nil || size < from || !strings.HasPrefix(given, fmt.Sprintf("bytes %d-", from)) {
		_ = reply.Close()
		return nil, 0, errors.New("the agent did not give the range of bytes that was asked for")
	}
	return struct {
		io.Reader
		io.Closer
	}{io.LimitReader(reply, to-from), reply}, size, nil
}

func logPath(path string) string { return (&url.URL{Path: "/logs/" + path}).EscapedPath() }

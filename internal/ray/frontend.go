package ray

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const (
	// FrontPage is the file that the dashboard serves at its root.
	FrontPage = "index.html"

	maxFrontEndFiles = 200
	maxFrontEndBytes = 16 << 20
)

var (
	// staticFile leaves out source maps, and the fonts in the older format, which no present browser takes.
	staticFile = regexp.MustCompile(`static/(?:js|css|media)/\w[\w.-]*\.(?:js|css|svg|png|woff2)\b`)
	// chunkTable matches webpack's table of the scripts that are loaded later, and chunk one entry of it.
	chunkTable = regexp.MustCompile(`"static/js/"\+\w+\+"\."\+\(?\{([^}]*)\}`)
	chunk      = regexp.MustCompile(`(\d+):"(\w+)"`)
)

// FrontEnd returns the files of the dashboard's web pages, by path. Ray serves no list of them, so they are found
// through the front page, and the scripts and styles that it leads to.
func (s *Snapshots) FrontEnd(ctx context.Context) (map[string][]byte, error) {
	files, seen, total := map[string][]byte{}, map[string]bool{}, 0
	for queue := []string{FrontPage, "favicon.ico"}; len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		data, err := s.File(ctx, "/"+strings.TrimPrefix(name, FrontPage))
		if NotFound(err) && name != FrontPage {
			continue
		} else if err != nil {
			return nil, err
		}
		files[name] = data
		total += len(data)
		for _, linked := range linkedFiles(data) {
			if !seen[linked] {
				seen[linked], queue = true, append(queue, linked)
			}
		}
		if len(seen) > maxFrontEndFiles || total > maxFrontEndBytes {
			return nil, fmt.Errorf("its pages have more than %d files or %d MiB", maxFrontEndFiles, maxFrontEndBytes>>20)
		}
	}
	if len(seen) == 0 {
		return nil, errors.New("its front page loads no script")
	}
	return files, nil
}

func linkedFiles(data []byte) (names []string) {
	for _, name := range staticFile.FindAll(data, -1) {
		names = append(names, string(name))
	}
	if table := chunkTable.FindSubmatch(data); table != nil {
		for _, entry := range chunk.FindAllSubmatch(table[1], -1) {
			names = append(names, fmt.Sprintf("static/js/%s.%s.chunk.js", entry[1], entry[2]))
		}
	}
	return names
}

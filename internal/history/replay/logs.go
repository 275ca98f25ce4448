package replay

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/archive"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// place is a folder of logs, and the path under which a reader knows it.
type place struct {
	key, path string
}

// runsOf returns where a Pod's runs are. The last has the Pod's own name, as on a live Pod.
func runsOf(pod *record.Pod) (places []place) {
	for i, run := range pod.Runs {
		places = append(places, place{run.Key, path.Join(pod.Name, fmt.Sprintf("earlier-run-%d", i+1))})
	}
	if len(places) > 0 {
		places[len(places)-1].path = pod.Name
	}
	return places
}

// eachLog visits the logs in some places, in the order of their names.
func (s *session) eachLog(
	ctx context.Context, places []place, visit func(path, name string, l *record.Log, text archive.Text) error,
) error {
	for _, place := range places {
		folder, err := s.archive.Folder(ctx, s.ID, place.key)
		if err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(folder.Logs)) {
			text, _ := folder.Text(name) // The name is the folder's.
			if err := visit(path.Join(place.path, name), name, folder.Logs[name], text); err != nil {
				return err
			}
		}
	}
	return nil
}

// driverLog finds the output of a submitted job. Its driver runs on the head, unless it asked for resources.
func (s *session) driverLog(ctx context.Context, submission string) (_ archive.Text, found bool, err error) {
	for _, heads := range []bool{true, false} {
		for _, pod := range slices.DeleteFunc(slices.Clone(s.Pods), func(pod *record.Pod) bool { return pod.Head != heads }) {
			for _, run := range pod.Runs {
				folder, err := s.archive.Folder(ctx, s.ID, run.Key)
				if err != nil {
					return archive.Text{}, false, err
				}
				if text, err := folder.Text(ray.DriverLog(submission)); err == nil {
					return text, true, nil
				}
			}
		}
	}
	return archive.Text{}, false, nil
}

// DriverLog writes the driver's log of a job's attempt, counted from 1, or with 0 of its last.
func (p *Past) DriverLog(ctx context.Context, to io.Writer, number int) error {
	attempts := p.record.Attempts
	switch {
	case len(attempts) == 0:
		return absent("the job was never submitted to Ray")
	case number < 0 || number > len(attempts):
		return absent("the job has no attempt %d: choose from 1 to %d", number, len(attempts))
	case number == 0:
		number = len(attempts)
	}
	attempt := attempts[number-1]
	for _, s := range slices.Backward(p.sessions) {
		if s.Name != attempt.Cluster {
			continue
		}
		if text, found, err := s.driverLog(ctx, attempt.Submission); err != nil {
			return err
		} else if found {
			return text.CopyTo(ctx, to)
		}
	}
	return absent("the history has no driver's log of job %s", attempt.Submission)
}

// Search writes the lines that match from all of the record's logs that the user's code wrote, and those of the setup
// of its runtime environments.
func (p *Past) Search(ctx context.Context, to io.Writer, search *record.Search) error {
	if len(p.sessions) == 0 {
		return absent("the history has no logs of %s %s", p.record.Kind, p.record.Name)
	}
	for _, s := range p.sessions {
		scope, err := p.scope(ctx, s)
		if err != nil {
			return err
		}
		var places []place
		for _, pod := range s.Pods {
			places = append(places, runsOf(pod)...)
		}
		err = s.eachLog(ctx, places, func(path, name string, l *record.Log, text archive.Text) error {
			if !scope.Covers(name, l.Job) {
				return nil
			}
			lines := text.Open(ctx)
			defer lines.Close()
			return search.In(to, path, lines)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Pack writes a tar archive with a folder for each Pod of a node type, or with "" for every Pod.
func (p *Past) Pack(ctx context.Context, to io.Writer, nodeType string) error {
	packer := tar.NewWriter(to)
	if log := p.record.SubmitterLog; log != "" && nodeType == "" {
		err := packer.WriteHeader(&tar.Header{Name: "submitter/stdout.log", Mode: 0o600, Size: int64(len(log))})
		if err == nil {
			_, err = io.Copy(packer, strings.NewReader(log))
		}
		if err != nil {
			return err
		}
	}
	for _, s := range p.sessions {
		var places []place
		for _, pod := range s.Pods {
			if nodeType == "" || pod.Head == (nodeType == rayv1.NodeTypeHead) {
				// The containers' output comes last, so that no file of Ray's can take its place.
				places = append(append(places, runsOf(pod)...), place{string(pod.UID), pod.Name})
			}
		}
		err := s.eachLog(ctx, places, func(path, _ string, l *record.Log, text archive.Text) error {
			if err := packer.WriteHeader(&tar.Header{Name: path, Mode: 0o600, Size: text.Len(), ModTime: l.Changed}); err != nil {
				return err
			}
			return text.CopyTo(ctx, packer)
		})
		if err != nil {
			return err
		}
	}
	return packer.Close()
}

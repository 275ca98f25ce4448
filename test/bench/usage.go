package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
)

// ticksPerSecond is the unit of /proc/PID/stat.
const ticksPerSecond = 100

// usage is what the operator has spent since it started.
type usage struct {
	cpuSeconds, peakMiB float64
	// fileMiB is the part of its present memory that is pages of its binary.
	fileMiB                                  float64
	writes, events, reads, conflicts, denied float64
}

func (u *usage) requests() float64 { return u.writes + u.events + u.reads }

func (r *run) usage() (u usage) {
	read := func(name string) string {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", r.process.Process.Pid, name))
		r.must(err)
		return string(text)
	}
	r.must(u.readProcess(read("stat"), read("status")))
	log, err := os.Open(r.path("audit.log"))
	r.must(err)
	defer log.Close()
	r.must(u.countRequests(log))
	return u
}

func (u *usage) readProcess(stat, status string) error {
	// The program's name, in brackets, may hold spaces.
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	var user, system float64
	if _, err := fmt.Sscan(strings.Join(fields[11:13], " "), &user, &system); err != nil {
		return fmt.Errorf("reading the operator's processor time: %w", err)
	}
	u.cpuSeconds = (user + system) / ticksPerSecond
	for key, mib := range map[string]*float64{"VmHWM": &u.peakMiB, "RssFile": &u.fileMiB} {
		_, kib, _ := strings.Cut(status, key+":")
		if _, err := fmt.Sscan(kib, mib); err != nil {
			return fmt.Errorf("reading the operator's %s: %w", key, err)
		}
		*mib /= 1024
	}
	return nil
}

// countRequests reads the API server's audit log, which holds the operator's requests alone.
func (u *usage) countRequests(log io.Reader) error {
	lines := bufio.NewScanner(log)
	lines.Buffer(nil, 1<<22)
	for lines.Scan() {
		var entry struct {
			Verb           string
			ObjectRef      struct{ Resource string }
			ResponseStatus struct{ Code int }
		}
		// The last line may be half written.
		if json.Unmarshal(lines.Bytes(), &entry) != nil || entry.Verb == "watch" {
			continue
		}
		switch {
		case entry.Verb == "get" || entry.Verb == "list":
			u.reads++
		case entry.ObjectRef.Resource == "events":
			u.events++
		default:
			u.writes++
		}
		switch entry.ResponseStatus.Code {
		case http.StatusConflict:
			u.conflicts++
		case http.StatusForbidden:
			u.denied++
		}
	}
	return lines.Err()
}

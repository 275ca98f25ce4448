package controller

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
)

// portsTaken counts from below the ports that the kernel hands out. The sandbox's loopback is ours alone.
var portsTaken atomic.Int32

// serveEndpoints gives the scene's next operator a /metrics and probes of its own.
func (s *scene) serveEndpoints() {
	port := 20000 + portsTaken.Add(2)
	s.config.MetricsAddr, s.config.ProbeAddr = fmt.Sprint("127.0.0.1:", port), fmt.Sprint("127.0.0.1:", port+1)
}

// scrape returns the text of /metrics. It needs serveEndpoints.
func (s *scene) scrape() string {
	s.Helper()
	return s.waitEndpoint(s.config.MetricsAddr, "/metrics")
}

// series returns the lines of one metric, such as `name{a="b"} 1`.
func (s *scene) series(name string) []string {
	s.Helper()
	return slices.DeleteFunc(strings.Split(s.scrape(), "\n"), func(line string) bool {
		return !strings.HasPrefix(line, name+"{") && !strings.HasPrefix(line, name+" ")
	})
}

// waitEndpoint returns the first answer with status 200.
func (s *scene) waitEndpoint(address, path string) (text string) {
	s.Helper()
	s.eventually(func() error {
		reply, err := http.Get("http://" + address + path)
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		text = string(body)
		if reply.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s: %s", path, reply.Status, text)
		}
		return err
	})
	return text
}

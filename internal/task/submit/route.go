package submit

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// ParseRoute reads --address, --headers and --verify. Without an address, the route has no URL.
func ParseRoute(address, headers, verify string) (route ray.Route, err error) {
	if address != "" {
		at, err := url.Parse(address)
		if err != nil || !isBaseURL(at) {
			return route, errors.New("--address must be the dashboard's URL, such as https://ray.example.com, " +
				"with any credentials in --headers")
		}
		route.URL = at.String()
	}
	if headers != "" {
		var fields map[string]string
		if json.Unmarshal([]byte(headers), &fields) != nil {
			return route, errors.New(`--headers must be a JSON object of strings, such as {"X-Team": "search"}`)
		}
		route.Header = http.Header{}
		for name, value := range fields {
			if name == "" || strings.ContainsAny(name, " :\r\n") || strings.ContainsAny(value, "\r\n") {
				return route, fmt.Errorf("--headers: %q cannot be sent; a name has no space or colon, and a value no line break", name)
			}
			route.Header.Set(name, value)
		}
	}
	switch word := strings.ToLower(verify); {
	case word == "" || word == "true" || word == "1":
	case !strings.HasPrefix(route.URL, "https://"):
		err = errors.New("--verify applies only to an --address that starts with https://; remove it")
	case word == "false" || word == "0":
		route.TLS = &tls.Config{InsecureSkipVerify: true} //nolint:gosec // The user asked for it.
	default:
		route.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
		route.TLS.RootCAs, err = authorities(verify)
	}
	return route, err
}

func isBaseURL(at *url.URL) bool {
	return (at.Scheme == "http" || at.Scheme == "https") && at.Host != "" && at.User == nil && at.RawQuery == "" && at.Fragment == ""
}

func authorities(path string) (*x509.CertPool, error) {
	files := []string{path}
	inside, _ := os.ReadDir(path)
	for _, entry := range inside {
		files = append(files, filepath.Join(path, entry.Name()))
	}
	pool, found := x509.NewCertPool(), false
	for _, file := range files {
		text, _ := os.ReadFile(file) //nolint:gosec // The user's own file.
		found = pool.AppendCertsFromPEM(text) || found
	}
	if !found {
		return nil, fmt.Errorf("--verify: no PEM certificate can be read from %q; "+
			"give true, false, or a file or directory of certificates", path)
	}
	return pool, nil
}

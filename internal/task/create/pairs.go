package create

import (
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// pairs is a flag of KEY=VALUE entries. pflag's own drops a value's last quote, and cannot take JSON
// beside another entry.
type pairs map[string]string

// nextPair is a comma that starts an entry. Any other comma belongs to a value.
var nextPair = regexp.MustCompile(`,\s*[\w./-]+=`)

func (p *pairs) Type() string   { return "pairs" }
func (p *pairs) String() string { return labels.Set(*p).String() }

func (p *pairs) Set(text string) error {
	if *p == nil {
		*p = pairs{}
	}
	for _, entry := range entries(text) {
		key, value, found := strings.Cut(entry, "=")
		key = strings.TrimSpace(key)
		if !found || key == "" {
			return errors.New("write KEY=VALUE, with commas between the entries")
		}
		if _, twice := (*p)[key]; twice {
			return fmt.Errorf("the key %q is given twice; keep one", key)
		}
		(*p)[key] = value
	}
	return nil
}

func entries(text string) (list []string) {
	// pflag's way to keep a comma: the whole entry in double quotes.
	if strings.HasPrefix(text, `"`) || strings.Contains(text, `,"`) {
		if record, err := csv.NewReader(strings.NewReader(text)).Read(); err == nil {
			return record
		}
	}
	start := 0
	for _, match := range nextPair.FindAllStringIndex(text, -1) {
		list = append(list, text[start:match[0]])
		start = match[0] + 1
	}
	return append(list, text[start:])
}

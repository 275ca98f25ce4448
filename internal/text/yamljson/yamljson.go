// Package yamljson reads the YAML that users embed in a field, for Ray, which takes it as JSON.
// The result goes into stored hashes, so a change to it would restart or redeploy running work.
package yamljson

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// maxSize bounds the bytes of a text, before and after expanding aliases.
	maxSize  = 1 << 20
	maxDepth = 64
)

// oldBooleans are those of YAML 1.1, which Kubernetes and Ray's own command line read.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

var plainKey = regexp.MustCompile(`^[\w./-]{1,100}$`)

var errSize = errors.New("is larger than 1 MiB, counting what its aliases stand for; move the bulk into working_dir or the image")

// Mapping reads a YAML mapping into the values of encoding/json, with numbers as json.Number. Keys
// and dates stay as written, and integers keep all their digits. An empty text gives nil. An error
// reads on from the name of the field; usualKeys are suggested if the text is no mapping.
// No error quotes a value, which may be a secret.
func Mapping(text, usualKeys string) (map[string]any, error) {
	if len(text) > maxSize {
		return nil, errSize
	}
	var result map[string]any
	reader := yamlReader{room: maxSize}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return result, nil
		} else if err != nil {
			return nil, syntaxError(err)
		}
		value, err := reader.value(document.Content[0], 0)
		mapping, isMapping := value.(map[string]any)
		switch {
		case err != nil:
			return nil, err
		case value == nil:
		case !isMapping:
			return nil, errors.New("must be a mapping, with keys such as " + usualKeys)
		case result != nil:
			return nil, errors.New("holds more than one YAML document; remove the --- between them")
		default:
			result = mapping
		}
	}
}

// syntaxError passes on the parser's words. Those about an alias quote the text, so they are replaced.
func syntaxError(err error) error {
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.Contains(cause, "unknown anchor") {
		cause = "it refers to an unknown anchor; define that earlier, or quote the value that starts with *"
	}
	return fmt.Errorf("is not YAML: %.200s", cause)
}

// yamlReader converts nodes until room, in bytes, runs out. The library's own decoding would round big integers,
// and turn dates into times.
type yamlReader struct{ room int }

func (r *yamlReader) value(node *yaml.Node, depth int) (any, error) {
	r.room -= len(node.Value) + 4
	if r.room < 0 {
		return nil, errSize
	}
	if depth > maxDepth {
		return nil, fmt.Errorf("line %d: is nested more than %d deep, or holds an alias of itself; flatten it", node.Line, maxDepth)
	}
	switch node.Kind {
	case yaml.AliasNode:
		return r.value(node.Alias, depth+1)
	case yaml.MappingNode:
		return r.mapping(node, depth+1)
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			var err error
			list[i], err = r.value(item, depth+1)
			if err != nil {
				return nil, err
			}
		}
		return list, nil
	default:
		return yamlScalar(node)
	}
}

func (r *yamlReader) mapping(node *yaml.Node, depth int) (map[string]any, error) {
	entries := map[string]any{}
	var bases []any
	for pair := range slices.Chunk(node.Content, 2) {
		key := cmp.Or(pair[0].Alias, pair[0])
		if key.Kind != yaml.ScalarNode {
			return nil, fmt.Errorf("line %d: a key must be text; quote it, or the {{ }} around it", key.Line)
		}
		if _, twice := entries[key.Value]; twice {
			return nil, fmt.Errorf("line %d: %s appears twice; keep one", key.Line, describeKey(key.Value))
		}
		r.room -= len(key.Value)
		value, err := r.value(pair[1], depth)
		if err != nil {
			return nil, err
		}
		if key.ShortTag() != "!!merge" {
			entries[key.Value] = value
		} else if list, many := value.([]any); many {
			bases = append(bases, list...)
		} else {
			bases = append(bases, value)
		}
	}
	for _, base := range bases {
		inherited, isMapping := base.(map[string]any)
		if !isMapping {
			return nil, fmt.Errorf("line %d: << must be followed by a mapping, or a list of them", node.Line)
		}
		for key, value := range inherited {
			if _, own := entries[key]; !own {
				entries[key] = value
			}
		}
	}
	return entries, nil
}

// describeKey quotes only a plain name: a slip such as {TOKEN=abc} makes a value part of the key.
func describeKey(key string) string {
	if plainKey.MatchString(key) {
		return fmt.Sprintf("the key %q", key)
	}
	return "a key"
}

func yamlScalar(node *yaml.Node) (any, error) {
	if value, isBool := oldBooleans[node.Value]; isBool && node.Style == 0 {
		return value, nil
	}
	switch node.ShortTag() {
	case "!!null":
		return nil, nil
	case "!!str", "!!timestamp", "!!merge":
		return node.Value, nil
	case "!!bool":
		var value bool
		if node.Decode(&value) == nil {
			return value, nil
		}
	case "!!int", "!!float":
		if number, ok := yamlNumber(strings.ReplaceAll(node.Value, "_", "")); ok {
			return number, nil
		}
	}
	return nil, fmt.Errorf("line %d: JSON cannot hold the value in column %d, which has a tag (!) or is no finite number; "+
		"write it as quoted text", node.Line, node.Column)
}

func yamlNumber(text string) (json.Number, bool) {
	// Parsing takes quadratic time, and Python refuses more digits than this.
	if len(text) > 4300 {
		return "", false
	}
	if integer, ok := new(big.Int).SetString(text, 0); ok {
		return json.Number(integer.String()), true
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsInf(value, 0) || math.IsNaN(value) {
		return "", false
	}
	if json.Valid([]byte(text)) {
		return json.Number(text), true
	}
	return json.Number(strconv.FormatFloat(value, 'g', -1, 64)), true
}

// Package manifest reads ray.io objects from files as kubectl and the API server would, with no
// cluster, and keeps the line of every field.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// Limits on input. Those on size hold both before and after aliases are expanded.
const (
	// MaxFileBytes is the largest file or standard input.
	MaxFileBytes = 16 << 20
	// MaxDocumentBytes is the largest document, as it is the API server's largest request.
	MaxDocumentBytes = 3 << 20
	// MaxDepth is the deepest nesting.
	MaxDepth = 200
)

// Stdin is the file name given to standard input.
const Stdin = "<stdin>"

// Input is what some files hold.
type Input struct {
	Files []string
	// Objects are those of ray.io, valid or not, in the order of the input.
	Objects []*Object
	// Skipped counts the objects of other API groups.
	Skipped int
	// Problems are those outside Objects, such as a file that cannot be read or parsed.
	Problems Problems
}

// Read reads files, the .yaml, .yml and .json files in directories, and stdin for "-".
func Read(paths []string, recursive bool, stdin io.Reader) *Input {
	in := &Input{}
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case path == "-":
			in.read(Stdin, stdin)
		case err == nil && info.IsDir():
			filesBefore := len(in.Files)
			in.readDirectory(path, recursive)
			if len(in.Files) == filesBefore {
				in.refuse(path, 0, "holds no .yaml, .yml or .json file; name a file, or a directory that holds one")
			}
		case err != nil && strings.Contains(path, "://"):
			in.refuse(path, 0, "is a URL; download it, and give the file or pipe it to -f -")
		default:
			in.readFile(path)
		}
	}
	return in
}

// Parse reads the content of one file.
func Parse(name string, content []byte) *Input {
	in := &Input{}
	in.read(name, bytes.NewReader(content))
	return in
}

// Err returns what kubectl or the API server would refuse, or nil. Once it is nil, every object is
// complete. It leaves out the operator's own rules: see Object.Check.
func (in *Input) Err() error {
	all := slices.Clone(in.Problems)
	for _, o := range in.Objects {
		all = append(all, o.Problems...)
	}
	return all.Err()
}

func (in *Input) readDirectory(dir string, recursive bool) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		in.unreadable(dir, err)
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.IsDir() && recursive {
			in.readDirectory(path, true)
		} else if slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)) {
			// A pipe that happens to lie in the directory would block for ever.
			if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
				in.readFile(path)
			}
		}
	}
}

func (in *Input) readFile(path string) {
	file, err := os.Open(path)
	if err != nil {
		in.unreadable(path, err)
		return
	}
	defer func() { _ = file.Close() }()
	in.read(path, file)
}

func (in *Input) read(name string, from io.Reader) {
	if slices.Contains(in.Files, name) {
		return
	}
	in.Files = append(in.Files, name)
	content, err := io.ReadAll(io.LimitReader(from, MaxFileBytes+1))
	if len(content) > MaxFileBytes {
		in.refuse(name, 0, fmt.Sprintf("is larger than the limit of %d MiB; split it", MaxFileBytes>>20))
		return
	}
	if err == nil {
		content, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	}
	if err != nil {
		in.unreadable(name, err)
		return
	}
	if bytes.ContainsRune(content, 0) {
		in.refuse(name, 0, "is not text, or is UTF-16 without a byte order mark; save it as UTF-8")
		return
	}
	file := fileReader{in: in, name: name, room: MaxFileBytes}
	file.readDocuments(string(content))
}

func (in *Input) unreadable(name string, err error) {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	in.refuse(name, 0, fmt.Sprintf("cannot be read: %v; check the path and its permissions", err))
}

func (in *Input) refuse(file string, line int, message string) {
	in.Problems = append(in.Problems, Problem{File: file, Line: line, Severity: Error, Source: Syntax, Message: redact.Text(message)})
}

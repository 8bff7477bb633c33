package config

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileSize = 8 << 20
	// maxWeight bounds a document with its aliases expanded: a node weighs
	// nodeWeight and its text's length.
	maxWeight  = 4 * maxFileSize
	nodeWeight = 32
)

// readFile reads one byte more than is allowed, so that the caller can tell.
func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxFileSize+1))
}

// cause strips the path from an error whose message already follows the path.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func unreadable(path string, err error) Problems {
	return Problems{{File: path, Message: "cannot read the file: " + cause(err).Error() + "; check the path"}}
}

// documents parses a file. It returns false after reporting an error.
func (r *report) documents(data []byte) ([]*yaml.Node, bool) {
	if len(data) > maxFileSize {
		r.errorf("", "the file is larger than %d MiB; check that it is the right one", maxFileSize>>20)
		return nil, false
	}
	text := toUTF8(data)
	if strings.ContainsRune(text, 0) {
		r.errorf("", "this is not a text file; check that it is the right one")
		return nil, false
	}
	var docs []*yaml.Node
	weights := map[*yaml.Node]int{}
	for dec := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc yaml.Node
		switch err := dec.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return docs, true
		case err != nil:
			r.syntaxError(text, err)
			return nil, false
		}
		if weigh(&doc, weights) > maxWeight {
			r.errorAt(doc.Line, "", "the document is too large once its aliases are expanded, or an alias contains itself; write the values out")
			return nil, false
		}
		if len(doc.Content) == 1 && !isNull(doc.Content[0]) {
			docs = append(docs, resolve(doc.Content[0]))
		}
	}
}

// toUTF8 undoes what editors do to a file. Bytes of other encodings become
// U+FFFD, which is harmless in a comment and refused in a value.
func toUTF8(data []byte) string {
	fallback := unicode.UTF8
	switch {
	case len(data) >= 2 && data[0] != 0 && data[1] == 0:
		fallback = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case len(data) >= 2 && data[0] == 0 && data[1] != 0:
		fallback = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	if decoded, _, err := transform.Bytes(unicode.BOMOverride(fallback.NewDecoder()), data); err == nil {
		data = decoded
	}
	data = bytes.TrimRight(bytes.ToValidUTF8(data, []byte(string(utf8.RuneError))), "\x1a")
	// A BOM also starts later lines when files were joined.
	return lineEnds.Replace(strings.TrimLeft(string(data), "\ufeff"))
}

var lineEnds = strings.NewReplacer("\r\n\ufeff", "\n", "\n\ufeff", "\n", "\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// weigh returns the size of a tree with its aliases expanded, or more than maxWeight.
func weigh(n *yaml.Node, known map[*yaml.Node]int) int {
	n = resolve(n)
	if weight, ok := known[n]; ok {
		return weight
	}
	if n.Anchor != "" {
		known[n] = maxWeight + 1 // what an alias to an enclosing node finds
	}
	weight := nodeWeight + len(n.Value)
	for _, c := range n.Content {
		weight = min(weight+weigh(c, known), maxWeight+1)
	}
	if n.Anchor != "" {
		known[n] = weight
	}
	return weight
}

var (
	syntaxLine    = regexp.MustCompile(`^line (\d+): `)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

// syntaxHints name the usual causes of a syntax error. The parser often gives
// the line where a block starts, so the cause is looked for from there on.
var syntaxHints = []struct {
	lag     int // lines until the parser notices
	pattern *regexp.Regexp
	message string
}{
	{0, regexp.MustCompile(`^[ -]*\t`), "this line is indented with a tab; use spaces"},
	{0, regexp.MustCompile(`^[ -]*[\x{a0}\x{3000}]`), "this line is indented with a no-break or full-width space; use plain spaces"},
	{0, regexp.MustCompile(`^[^#]*\{[^#]*: +\$\{`), `inside { }, ${...} needs quotes, as in "${env:NAME}"`},
	{0, regexp.MustCompile(`^[^#]*\[[^#"']*\w\[\d+:\d+\]`), `inside [ ], a range needs quotes, as in ["node[1:3]"]`},
	{1, regexp.MustCompile(`^[ -]*[\w-]+\x{ff1a}`), "this key ends in a full-width colon; use a plain colon and a space"},
	{1, regexp.MustCompile(`^ *[A-Za-z][\w-]*:[^\s/]`), "a space is missing after the colon"},
	{0, regexp.MustCompile("^[^#]*\\w: +[@`%]"), "a value that starts with @, ` or % needs quotes"},
}

func (r *report) syntaxError(text string, err error) {
	message, line := strings.TrimPrefix(err.Error(), "yaml: "), 0
	if m := syntaxLine.FindStringSubmatch(message); m != nil {
		line, _ = strconv.Atoi(m[1])
		message = message[len(m[0]):]
	}
	if m := unknownAnchor.FindStringSubmatch(message); m != nil {
		// The name is not shown: it is as likely to be a password.
		before, _, _ := strings.Cut(text, "*"+m[1])
		r.errorAt(strings.Count(before, "\n")+1, "", "a value that starts with * is an alias, and no anchor has this name; if it is text, put it in quotes")
		return
	}
	lines := strings.Split(text, "\n")
	// Each guess parses the text again, so a huge file gets none.
	const maxText, maxLines = 256 << 10, 200
	for i := max(0, line-2); i < min(len(lines), line+maxLines) && len(text) <= maxText; i++ {
		for _, hint := range syntaxHints {
			if hint.pattern.MatchString(lines[i]) && parses(lines[:i]) && !parses(lines[:min(len(lines), i+1+hint.lag)]) {
				r.errorAt(i+1, "", "not valid YAML: %s", hint.message)
				return
			}
		}
	}
	r.errorAt(max(line, 1), "", "not valid YAML: %s; check the indentation and quotes from this line on", message)
}

// parses finds where a text breaks, which keeps a tab in a script from taking the blame.
func parses(lines []string) bool {
	for dec := yaml.NewDecoder(strings.NewReader(strings.Join(lines, "\n") + "\n")); ; {
		if err := dec.Decode(new(yaml.Node)); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

package remote

import (
	"bytes"
	"strings"
)

// A splitter separates a stream into data and markers. A marker is the token,
// a space, a word, an optional argument and a newline, at any offset.
type splitter struct {
	token  []byte // with its space
	data   func([]byte)
	marker func(word, arg string)

	held []byte // what may be the start of a marker
}

func (s *splitter) Write(p []byte) (int, error) {
	rest := p
	if len(s.held) > 0 {
		rest = append(s.held, p...)
	}
	for {
		at := bytes.Index(rest, s.token)
		if at < 0 {
			at = len(rest) - overlap(rest, s.token)
		}
		if at > 0 {
			s.data(rest[:at])
		}
		rest = rest[at:]
		line, after, whole := bytes.Cut(rest, []byte("\n"))
		if !whole {
			s.held = bytes.Clone(rest)
			return len(p), nil
		}
		word, arg, _ := strings.Cut(string(line[len(s.token):]), " ")
		s.marker(word, arg)
		rest = after
	}
}

// flush passes on what was held back, at the end of the stream.
func (s *splitter) flush() {
	if len(s.held) > 0 {
		s.data(s.held)
	}
}

// overlap returns the length of the longest end of p that begins token.
func overlap(p, token []byte) int {
	for n := min(len(p), len(token)-1); n > 0; n-- {
		if bytes.HasSuffix(p, token[:n]) {
			return n
		}
	}
	return 0
}

package config

import (
	"strconv"
	"strings"
)

// Problem is one error or warning about a file.
type Problem struct {
	File string `json:"file"`
	// Line is 0 when the problem has no place in the file.
	Line    int    `json:"line"`
	Path    string `json:"path"`
	Message string `json:"message"`
}

// String returns FILE:LINE: PATH: what is wrong, without the parts that are unknown.
func (p Problem) String() string {
	place := p.File
	if p.Line > 0 {
		place += ":" + strconv.Itoa(p.Line)
	}
	var b strings.Builder
	for _, part := range []string{place, p.Path} {
		if part != "" {
			b.WriteString(part + ": ")
		}
	}
	return b.String() + p.Message
}

// Problems is the error that loading returns: everything wrong with a file, in line order.
type Problems []Problem

// Error returns the problems, one a line.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

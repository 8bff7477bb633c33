package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// maxProblems bounds the output, and the work, for a file that is all wrong.
const maxProblems = 200

// report collects the problems of one file and knows where each path was written.
type report struct {
	file             string
	errors, warnings []Problem
	lines            map[string]int  // every key in the file
	stated           map[string]bool // those that have a value
	// failed holds the paths with an error and their parents, so that later
	// checks do not report what merely follows from it.
	failed map[string]bool
}

func newReport(file string) *report {
	return &report{file: file, lines: map[string]int{}, stated: map[string]bool{}, failed: map[string]bool{}}
}

func (r *report) errorf(path, format string, args ...any) {
	r.errorAt(r.line(path), path, format, args...)
}

func (r *report) errorAt(line int, path, format string, args ...any) {
	r.errors = r.add(r.errors, line, path, fmt.Sprintf(format, args...))
	for ; path != ""; path = parent(path) {
		r.failed[path] = true
	}
}

func (r *report) warnf(path, format string, args ...any) {
	r.warnings = r.add(r.warnings, r.line(path), path, fmt.Sprintf(format, args...))
}

func (r *report) add(list []Problem, line int, path, message string) []Problem {
	if len(list) >= maxProblems {
		return list
	}
	p := Problem{File: r.file, Line: line, Path: printable(path), Message: printable(message)}
	if strings.HasPrefix(path, "--") {
		p.File = ""
	}
	if slices.Contains(list, p) {
		return list
	}
	return append(list, p)
}

// line returns the line of path, or of the nearest parent that the file has.
func (r *report) line(path string) int {
	for ; path != ""; path = parent(path) {
		if line, ok := r.lines[path]; ok {
			return line
		}
	}
	return 0
}

// sound reports whether nothing at or below the paths has an error.
func (r *report) sound(paths ...string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool { return r.failed[path] })
}

// misread reports whether a section has an error at no key that it can have, such as a
// misspelt one. Any of its keys may then lack the value that was meant for it.
func (d *decoder) misread(section string) bool {
	return slices.ContainsFunc(d.errors, func(p Problem) bool {
		rest, within := strings.CutPrefix(p.Path+".", section+".")
		key := rest[:max(0, strings.IndexAny(rest, ".["))]
		return within && !slices.Contains(d.table.keys[section], key)
	})
}

// result returns the warnings, or the errors if there are any.
func (r *report) result(strict bool) ([]Problem, error) {
	if strict {
		r.errors = append(r.errors, r.warnings...)
	}
	byLine := func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) }
	slices.SortStableFunc(r.warnings, byLine)
	slices.SortStableFunc(r.errors, byLine)
	if len(r.errors) >= maxProblems {
		r.errors = append(r.errors, Problem{File: r.file, Message: "there may be more problems; fix these first"})
	}
	if len(r.warnings) >= maxProblems {
		r.warnings = append(r.warnings, Problem{File: r.file, Message: "there may be more warnings; fix these first"})
	}
	if len(r.errors) > 0 {
		return nil, Problems(r.errors)
	}
	return r.warnings, nil
}

func parent(path string) string {
	return path[:max(0, strings.LastIndexAny(path, ".["))]
}

func child(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

func item(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

// printable keeps a problem on one short line, and shows characters that are invisible in an editor.
func printable(text string) string {
	const limit = 500
	var b strings.Builder
	for _, r := range text {
		switch {
		case b.Len() > limit:
			return b.String() + "..."
		case unicode.IsPrint(r):
			b.WriteRune(r)
		default:
			fmt.Fprintf(&b, "<U+%04X>", r)
		}
	}
	return b.String()
}

// oneOf returns "a, b or c".
func oneOf(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

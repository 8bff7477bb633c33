package pipelinefile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/ospackage"
)

func decodePackage(c Call) Build {
	c.Changes()
	c.Allow("name", "state")
	c.task.Exclusive = cmp.Or(c.task.Exclusive, "package")
	n, absent := c.Need("name"), parsed(c.Get("state"), isAbsent)
	if n.IsMapping() {
		n.Errorf("expected a name or a list of names")
	}
	for _, item := range n.Items() {
		if text := item.Text(); !isTemplate(text) && !ospackage.IsName(text) {
			item.Errorf("%q is not the name of one package; give a list for several, such as [curl, jq]", text)
		}
	}
	value := n.Value()
	return func(s *Scope) action.Action { return action.Package{Names: words(value(s)), Absent: absent(s)} }
}

// words flattens a value and the lists in it.
func words(value any) (all []string) {
	switch value := value.(type) {
	case []string:
		return value
	case []any:
		for _, item := range value {
			all = append(all, words(item)...)
		}
		return all
	}
	return []string{fmt.Sprint(value)}
}

func isAbsent(state string) (bool, error) {
	if lower := strings.ToLower(state); lower == "present" || lower == "absent" {
		return lower == "absent", nil
	}
	return false, fmt.Errorf("there is no state %q; use present or absent", state)
}

func decodeFile(c Call) Build {
	c.Changes()
	c.Allow("path", "state", "target", "mode", "owner")
	setsAccess := c.Get("mode").Exists() || c.Get("owner").Exists()
	switch state, _ := fileState(c.Get("state").Text()); {
	case !c.IsMapping() || isTemplate(c.Get("state").Text()):
	case !c.Get("state").Exists() && !setsAccess:
		c.Errorf("asks for nothing; add state, mode or owner")
	case (state == action.Link) != c.Get("target").Exists():
		c.Errorf("needs state: link and target together; give both or neither")
	case setsAccess && (state == action.Link || state == action.Absent):
		c.Errorf("has no mode or owner with state: %s; remove them", state)
	}
	path, state, target := parsed(c.Need("path"), hostPath), parsed(c.Get("state"), fileState), c.Get("target").Template()
	mode, owner := parsed(c.Get("mode"), fileMode), parsed(c.Get("owner"), ownerName)
	return func(s *Scope) action.Action {
		return action.File{Path: path(s), State: state(s), Target: target(s), Mode: mode(s), Owner: owner(s)}
	}
}

func fileState(text string) (action.FileState, error) {
	switch state := action.FileState(strings.ToLower(text)); state {
	case action.Directory, action.Link, action.Absent:
		return state, nil
	}
	return "", fmt.Errorf("there is no state %q; use directory, link or absent, or leave it out for a path that exists", text)
}

func decodeLine(c Call) Build {
	c.Changes()
	c.Allow("path", "line", "match", "before", "state", "create", "validate")
	if isPresent := !c.Get("state").Exists() || strings.EqualFold(c.Get("state").Text(), "present"); isPresent || !c.Get("match").Exists() {
		c.Need("line")
	}
	path, line, absent := parsed(c.Need("path"), hostPath), parsed(c.Get("line"), oneLine), parsed(c.Get("state"), isAbsent)
	match, before := parsed(c.Get("match"), pattern), parsed(c.Get("before"), pattern)
	create, validate := c.Get("create").Bool(), validator(c.Get("validate"))
	return func(s *Scope) action.Action {
		l := action.Line{Path: path(s), Line: line(s), Match: match(s), Before: before(s), Absent: absent(s), Create: create, Validate: validate}
		l.Secret = s.IsSecret(l.Line)
		return l
	}
}

// oneLine lets a YAML block end in its line break.
func oneLine(text string) (string, error) {
	if text = strings.TrimSuffix(text, "\n"); strings.ContainsAny(text, "\r\n") {
		return "", errors.New("holds a line break; give one line, or use a loop or a template")
	}
	return text, nil
}

func pattern(text string) (*regexp.Regexp, error) {
	if text == "" {
		return nil, errors.New("is empty, and would match every line; give a pattern")
	}
	re, err := regexp.Compile(text)
	if err != nil {
		return nil, fmt.Errorf("%w; write it in Go's syntax, which has no lookahead", err)
	}
	return re, nil
}

func decodeReboot(c Call) Build {
	c.Changes()
	c.Allow("timeout")
	timeout := c.Get("timeout").Duration()
	if timeout > 0 {
		c.task.Timeout = cmp.Or(c.task.Timeout, timeout+time.Minute)
	}
	return func(*Scope) action.Action { return action.Reboot{Timeout: timeout} }
}

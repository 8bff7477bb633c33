package pipelinefile

import (
	"errors"
	"os"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/config"
)

// maxIncludes is for a whole Pipeline, since ten files that each include the next ten times would never end.
const maxIncludes = 1000

// source is one reading of a Pipeline file, and what its modules get from those that include it.
type source struct {
	path   string
	parent *source
	// prefix begins the names of its modules.
	prefix string
	when   condition
	// defaults are the files' own variables, and arguments those of the includes.
	defaults, arguments variables
}

func (s *source) namingHint() string {
	if s.parent == nil {
		return ""
	}
	return ", or give the include a name"
}

// cycleTo returns the files that lead from the given one to s, if it is among those that include s.
func (s *source) cycleTo(file os.FileInfo) []string {
	if s == nil {
		return nil
	}
	if own, err := os.Stat(s.path); err == nil && os.SameFile(own, file) {
		return []string{s.path}
	}
	if before := s.parent.cycleTo(file); before != nil {
		return append(before, s.path)
	}
	return nil
}

func (d *decoder) include(n config.Node, parent *source) {
	n.Allow("include", "name", "vars", "when")
	at := n.Get("include")
	s := &source{
		parent: parent, prefix: parent.prefix, when: parent.when.and(d.condition(n.Get("when"))),
		defaults: parent.defaults, arguments: merged(parent.arguments, d.variables(n.Get("vars"))),
	}
	if n.Get("name").Exists() {
		s.prefix += stepName(n.Get("name")) + "."
	}
	path, info, err := localFile(at, at.Text())
	if s.path = path; err != nil {
		at.Errorf("%v", err)
		return
	}
	if cycle := parent.cycleTo(info); cycle != nil {
		at.Errorf("files include each other: %s; remove one include", strings.Join(append(cycle, path), " includes "))
		return
	}
	if d.includes++; d.includes > maxIncludes {
		at.Errorf("a Pipeline may have %d includes in all; use a loop", maxIncludes)
		return
	}
	root, err := config.LoadDocument(path, kind)
	if problems, ok := errors.AsType[config.Problems](err); ok {
		d.unread = append(d.unread, problems...)
		return
	}
	d.file(root, s)
}

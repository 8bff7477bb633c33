package step

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// maxWindow is the most files that are looked at before their tasks' turns.
const maxWindow = 256

// sight is what a Lane has seen of the files of later tasks.
type sight struct {
	files map[taskFile]remote.FileInfo
	// asOf is the host's activity when they were seen. Any more makes them void.
	asOf activity
	// window shrinks when looks go to waste, so that many changes cost no more than a look or two each.
	window, used int
	// writer is the last task that was known to change nothing but its files.
	writer string
}

type taskFile struct{ task, path string }

// Stat is [remote.Conn.Stat]. It also asks about the files of the tasks that directly
// follow, and answers those tasks from that while nothing has changed the host.
func Stat(ctx context.Context, h *runtime.Host, queries []remote.Query) ([]remote.FileInfo, error) {
	t, ok := turnOn(ctx, h)
	if !ok {
		return h.Conn().Stat(ctx, queries...)
	}
	now := t.run.activityOn(h)
	if now.begun != now.ended {
		return h.Conn().Stat(ctx, queries...)
	}
	known, window := t.recall(now, queries)
	if known != nil {
		return known, nil
	}
	later, isWriter := t.later(window, queries)
	all := slices.Clone(queries)
	for _, f := range later {
		all = append(all, remote.Query{Path: f.path})
	}
	found, err := h.Conn().Stat(ctx, all...)
	if err != nil && len(later) > 0 {
		// Another task's file may be to blame.
		later = nil
		found, err = h.Conn().Stat(ctx, queries...)
	}
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if isWriter {
		t.sight.writer = t.task
	}
	if len(later) > 0 {
		t.sight.files, t.sight.asOf, t.sight.used, t.sight.window = map[taskFile]remote.FileInfo{}, now, 0, 0
	}
	for i, f := range later {
		t.sight.files[f] = found[len(queries)+i]
	}
	return found[:len(queries)], nil
}

// recall gives each answer once, so that a second attempt looks again. Without
// all of them, it says how many files are worth a look ahead.
func (t turn) recall(now activity, queries []remote.Query) (known []remote.FileInfo, window int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := &t.sight
	if s.asOf != now {
		s.files = nil
	}
	var seen int
	for _, q := range queries {
		info, ok := s.files[taskFile{t.task, q.Path}]
		if !ok {
			continue
		}
		delete(s.files, taskFile{t.task, q.Path})
		seen, s.used, s.writer = seen+1, s.used+1, t.task
		if needsContent := q.Content && info.Exists && info.SHA256 != q.SHA256; !needsContent {
			known = append(known, info)
		}
	}
	switch {
	case len(known) == len(queries):
		return known, 0
	case seen == len(queries):
		return nil, 0
	}
	return nil, min(max(s.window, 4*s.used, 2), maxWindow)
}

// later lists up to n files that come after those asked for, and says whether the task itself only writes files.
func (t turn) later(n int, asked []remote.Query) (files []taskFile, isWriter bool) {
	if n == 0 {
		return nil, false
	}
	for o := range t.outlooks {
		if o.Command != nil {
			break
		}
		if o.Task == t.task {
			isWriter = true
			// A loop is past the items before this one.
			o.Paths = o.Paths[slices.Index(o.Paths, asked[len(asked)-1].Path)+1:]
		}
		for _, p := range o.Paths {
			if path.IsAbs(p) && !strings.ContainsAny(p, "\n\x00") {
				files = append(files, taskFile{o.Task, p})
			}
		}
		if len(files) >= n {
			return files[:n], isWriter
		}
	}
	return files, isWriter
}

// writing forgets the files of that name, since links can give a folder several paths.
func (t turn) writing(file string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.sight.files, func(f taskFile, _ remote.FileInfo) bool { return path.Base(f.path) == path.Base(file) })
}

// keepAbsences follows a change. If that only wrote files, and was the only one, those of other names are still absent.
func (t turn) keepAbsences() {
	now := t.run.activityOn(t.host)
	t.mu.Lock()
	defer t.mu.Unlock()
	s := &t.sight
	if s.writer == t.task && now == (activity{s.asOf.begun + 1, s.asOf.ended + 1}) {
		maps.DeleteFunc(s.files, func(_ taskFile, info remote.FileInfo) bool { return info.Exists })
		s.asOf = now
	}
}

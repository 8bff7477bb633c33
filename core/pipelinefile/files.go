package pipelinefile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

func decodeTemplate(c Call) Build {
	target := decodeTarget(c)
	render := c.Get("content").Template()
	if src := c.Get("src"); src.Exists() {
		render = src.TemplateFile()
	}
	return func(s *Scope) action.Action { return withText(s, target(s), render(s)) }
}

func decodeCopy(c Call) Build {
	target := decodeTarget(c)
	if content := c.Get("content"); content.Exists() {
		text := content.Text()
		if ourTemplate.MatchString(text) {
			content.Warnf("copy sends its {{ }} as they are; use template to fill them in")
		}
		return func(s *Scope) action.Action { return withText(s, target(s), text) }
	}
	src := c.Get("src")
	source := once(src, func(name string) (tree, error) { return readTree(src.Node, name) })
	return func(s *Scope) action.Action { return source(s).copyTo(target(s)) }
}

// decodeTarget reads what template and copy share: all but the content.
func decodeTarget(c Call) func(*Scope) action.Copy {
	c.Changes()
	c.Allow("src", "content", "dest", "mode", "owner")
	if c.IsMapping() && c.Get("src").Exists() == c.Get("content").Exists() {
		c.Errorf("needs either src or content; give one of the two")
	}
	dest, mode, owner := parsed(c.Need("dest"), hostPath), parsed(c.Get("mode"), fileMode), parsed(c.Get("owner"), ownerName)
	return func(s *Scope) action.Copy {
		return action.Copy{Dest: dest(s), Mode: mode(s), Owner: owner(s), Secret: c.task.secret}
	}
}

func withText(s *Scope, file action.Copy, text string) action.Copy {
	if strings.HasSuffix(file.Dest, "/") {
		s.Fail(fmt.Errorf("dest is the folder %s; give the path of the file itself", file.Dest))
	}
	file.Source = action.Bytes([]byte(text))
	// The mask cannot know the secret that the file had before.
	file.Secret = file.Secret || s.HasSecret(text)
	return file
}

func decodeFetch(c Call) Build {
	c.task.looks = true
	c.Allow("src", "dest")
	src, dest := parsed(c.Need("src"), hostPath), parsed(c.Need("dest"), c.Resolve)
	return func(s *Scope) action.Action { return action.Fetch{Src: src(s), Dest: dest(s)} }
}

func hostPath(text string) (string, error) {
	if !path.IsAbs(text) || strings.ContainsAny(text, "\n\x00") {
		return "", fmt.Errorf("%q is not a full path on one line; start it with /", text)
	}
	return text, nil
}

func fileMode(text string) (fs.FileMode, error) {
	digits := strings.TrimPrefix(text, "0o")
	mode, err := strconv.ParseUint(digits, 8, 12)
	switch {
	case err != nil || len(digits) < 3:
		return 0, fmt.Errorf(`%q is not a mode; write it in octal, such as "0644"`, text)
	case mode == 0:
		return 0, errors.New(`a mode of 0 cannot be set; use "0400"`)
	}
	return fs.FileMode(mode), nil
}

var ownerPattern = regexp.MustCompile(`^[^\s:]+(:[^\s:]+)?$`)

func ownerName(text string) (string, error) {
	if !ownerPattern.MatchString(text) {
		return "", fmt.Errorf("%q is not an owner; write user or user:group", text)
	}
	return text, nil
}

// localFile finds a file or folder that the Pipeline file names.
func localFile(n config.Node, name string) (string, fs.FileInfo, error) {
	if name == "" {
		return "", nil, errors.New("is empty; give a path, relative to this file")
	}
	path, err := n.Resolve(name)
	if err != nil {
		return "", nil, err
	}
	info, err := os.Stat(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return "", nil, fmt.Errorf("cannot read %s: %w; check the path, which is relative to this file", path, failure.Err)
	}
	return path, info, err
}

// tree is the src of a copy: one file, or all that a folder holds.
type tree struct {
	isFolder bool
	files    []treeFile
	// empty holds the folders that no file would bring about.
	empty []string
}

type treeFile struct {
	name    string
	source  action.Source
	program bool
}

func readTree(n config.Node, name string) (tree, error) {
	root, info, err := localFile(n, name)
	if err != nil {
		return tree{}, err
	}
	t := tree{isFolder: info.IsDir()}
	if !t.isFolder {
		return t, t.addFile(root, filepath.Base(root))
	}
	return t, t.addFolder(root, ".")
}

func (t *tree) addFolder(local, name string) error {
	entries, err := os.ReadDir(local)
	if len(entries) == 0 {
		t.empty = append(t.empty, name)
	}
	for _, e := range entries {
		add := t.addFile
		if e.IsDir() {
			add = t.addFolder
		}
		if err := add(filepath.Join(local, e.Name()), path.Join(name, e.Name())); err != nil {
			return err
		}
	}
	return err
}

func (t *tree) addFile(local, name string) error {
	info, err := os.Stat(local)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is neither a plain file nor a link to one; move it away", local)
	}
	t.files = append(t.files, treeFile{name, action.LocalFile(local), info.Mode()&0o100 != 0})
	return nil
}

func (t tree) copyTo(target action.Copy) action.Action {
	var files action.Copies
	for _, f := range t.files {
		file := target
		file.Source = f.source
		if t.isFolder || strings.HasSuffix(target.Dest, "/") {
			file.Dest = path.Join(target.Dest, f.name)
		}
		if t.isFolder && f.program {
			file.Mode = cmp.Or(file.Mode, 0o755)
		}
		files = append(files, file)
	}
	if len(t.empty) == 0 {
		return files
	}
	folders := action.Command{Script: `mkdir -p "$@"`, Unless: `for d; do [ -d "$d" ] || exit; done`}
	for _, name := range t.empty {
		folders.Args = append(folders.Args, path.Join(target.Dest, name))
	}
	return both(files, folders)
}

// both joins two actions, of which neither affects the other.
func both(a, b action.Action) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		first, err := a.Plan(ctx, h)
		if err != nil {
			return first, err
		}
		second, err := b.Plan(ctx, h)
		if err != nil || first.Apply == nil {
			return second, err
		}
		if second.Apply == nil {
			return first, nil
		}
		return action.Plan{Diff: first.Diff + second.Diff, Apply: func(ctx context.Context) (action.Result, error) {
			if out, err := first.Apply(ctx); err != nil {
				return out, err
			}
			return second.Apply(ctx)
		}}, nil
	})
}

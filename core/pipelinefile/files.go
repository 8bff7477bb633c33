package pipelinefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/runtime/config"
)

func decodeTemplate(c Call) Build {
	c.Allow("src", "content", "dest", "mode", "owner", "validate")
	target := decodeTarget(c, fileMode)
	render := c.Get("content").Template()
	if src := c.Get("src"); src.Exists() {
		render = src.TemplateFile()
	}
	return func(s *Scope) action.Action { return withText(s, target(s), render(s)) }
}

// preserve stands for the mode that each file has on the workstation.
const preserve = fs.ModeIrregular

func decodeCopy(c Call) Build {
	c.Allow("src", "content", "dest", "mode", "owner", "validate", "delete")
	content, src, deletes := c.Get("content"), c.Get("src"), c.Get("delete").Bool()
	target := decodeTarget(c, func(text string) (fs.FileMode, error) {
		if text == "preserve" && src.Exists() {
			return preserve, nil
		}
		return fileMode(text)
	})
	const needsFolder = "delete needs a folder as src; remove it"
	if content.Exists() {
		text := content.Text()
		if deletes {
			c.Get("delete").Errorf(needsFolder)
		}
		if ourTemplate.MatchString(text) {
			content.Warnf("copy sends its {{ }} as they are; use template to fill them in")
		}
		return func(s *Scope) action.Action { return withText(s, target(s), text) }
	}
	source := once(src, func(name string) (local, error) {
		l, err := readLocal(src.Node, name)
		if err == nil && deletes && !l.info.IsDir() {
			err = errors.New(needsFolder)
		}
		return l, err
	})
	return func(s *Scope) action.Action {
		l, file := source(s), target(s)
		if s.err != nil {
			return nil
		}
		return l.copyTo(s, file, deletes)
	}
}

// decodeTarget reads what template and copy share: all but the content.
func decodeTarget(c Call, parseMode func(string) (fs.FileMode, error)) func(*Scope) action.Copy {
	c.Changes()
	if c.IsMapping() && c.Get("src").Exists() == c.Get("content").Exists() {
		c.Errorf("needs either src or content; give one of the two")
	}
	dest, mode, owner := parsed(c.Need("dest"), hostPath), parsed(c.Get("mode"), parseMode), parsed(c.Get("owner"), ownerName)
	validate := validator(c.Get("validate"))
	if validate == "" {
		c.task.dest = dest
	}
	return func(s *Scope) action.Copy {
		return action.Copy{Dest: dest(s), Mode: mode(s), Owner: owner(s), Validate: validate}
	}
}

func validator(n Node) string {
	text := script(n.Node)
	if text != "" && !strings.Contains(text, "FILE") {
		n.Errorf(`would not see the new content; name it as "$FILE", as in nginx -t -c "$FILE"`)
	}
	return text
}

func withText(s *Scope, file action.Copy, text string) action.Copy {
	if strings.HasSuffix(file.Dest, "/") {
		s.Fail(fmt.Errorf("dest is the folder %s; give the path of the file itself", file.Dest))
	}
	file.Source = action.Bytes([]byte(text))
	// The mask cannot know the secret that the file had before.
	file.Secret = s.IsSecret(text)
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

// local is the src of a copy: one file, or all that a folder holds.
type local struct {
	info fs.FileInfo
	file action.Source
	tree action.Tree
}

func readLocal(n config.Node, name string) (l local, err error) {
	var root string
	switch root, l.info, err = localFile(n, name); {
	case err != nil:
	case l.info.IsDir():
		l.tree, err = action.LocalFolder(root)
	case l.info.Mode().IsRegular():
		l.file = action.LocalFile(root)
	default:
		err = fmt.Errorf("%s is neither a plain file nor a link to one; move it away", root)
	}
	return l, err
}

func (l local) copyTo(s *Scope, target action.Copy, deletes bool) action.Action {
	preserves := target.Mode == preserve
	if preserves {
		target.Mode = 0
	}
	if l.info.IsDir() {
		return action.Folder{
			Source: l.tree, Dest: target.Dest, Mode: target.Mode, Owner: target.Owner, Validate: target.Validate,
			PreserveMode: preserves, Delete: deletes, Secret: s.isSecretFile,
		}
	}
	if strings.HasSuffix(target.Dest, "/") {
		target.Dest = path.Join(target.Dest, l.info.Name())
	}
	if preserves {
		target.Mode = l.info.Mode()
	}
	target.Source, target.Secret = l.file, s.isSecretFile(l.file)
	return target
}

// isSecretFile reads only a file that is small enough for a diff. If that fails, so will the copy.
func (s *Scope) isSecretFile(file action.Source) bool {
	const maxDiffed = 256 << 10
	if s.isSecret || !s.run.hasSecrets.Load() {
		return s.isSecret
	}
	if content, err := file(); err != nil || content.Size > maxDiffed {
		return false
	}
	text, _ := file.ReadAll()
	return s.HasSecret(string(text))
}

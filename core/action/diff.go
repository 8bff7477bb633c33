package action

import (
	"bytes"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/kubekeel/kubekeel/runtime/remote"
)

const (
	maxDiffSize = 256 << 10
	modeBits    = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky
)

// Diff returns a unified diff of two texts, or "" if they are equal.
func Diff(name, before, after string) string {
	return udiff.Unified(name, name, before, after)
}

// diff says how the upload would change the file; "" means not at all.
func (u upload) diff(old remote.FileInfo, secret bool) (string, error) {
	var b strings.Builder
	b.WriteString(accessDiff(u.Path, old, u.Mode, u.Owner))
	if old.Exists && old.SHA256 == u.SHA256 {
		return b.String(), nil
	}
	if !secret && !old.Secret && u.Size > 0 && u.Size <= maxDiffSize && int64(len(old.Content)) == old.Size {
		wanted, err := u.content.readAll()
		if err != nil {
			return "", err
		}
		if isText(old.Content) && isText(wanted) {
			return b.String() + Diff(u.Path, string(old.Content), string(wanted)), nil
		}
	}
	verb := "new file"
	if old.Exists {
		verb = "new content"
	}
	fmt.Fprintf(&b, "%s: %s, %d bytes\n", u.Path, verb, u.Size)
	return b.String(), nil
}

// accessDiff takes a mode of 0 and an empty owner for those that the file has.
func accessDiff(path string, old remote.FileInfo, mode fs.FileMode, owner string) (diff string) {
	if old.Exists && mode != 0 && old.Mode&modeBits != mode {
		diff = fmt.Sprintf("%s: mode %s -> %s\n", path, old.Mode&modeBits, mode)
	}
	if old.Exists && !ownedBy(old, owner) {
		diff += fmt.Sprintf("%s: owner %s:%s -> %s\n", path, old.Owner, old.Group, owner)
	}
	return diff
}

func ownedBy(f remote.FileInfo, owner string) bool {
	user, group, _ := strings.Cut(owner, ":")
	is := func(want, name string, id int) bool { return want == "" || want == name || want == strconv.Itoa(id) }
	return is(user, f.Owner, f.UID) && is(group, f.Group, f.GID)
}

func isText(data []byte) bool { return utf8.Valid(data) && !bytes.Contains(data, []byte{0}) }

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
	if old.Exists && old.Mode&modeBits != u.Mode {
		fmt.Fprintf(&b, "%s: mode %s -> %s\n", u.Path, old.Mode&modeBits, u.Mode)
	}
	if old.Exists && !ownedBy(old, u.Owner) {
		fmt.Fprintf(&b, "%s: owner %s:%s -> %s\n", u.Path, old.Owner, old.Group, u.Owner)
	}
	if old.Exists && old.SHA256 == u.SHA256 {
		return b.String(), nil
	}
	if !secret && u.Size > 0 && u.Size <= maxDiffSize && int64(len(old.Content)) == old.Size {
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

func ownedBy(f remote.FileInfo, owner string) bool {
	user, group, _ := strings.Cut(owner, ":")
	is := func(want, name string, id int) bool { return want == "" || want == name || want == strconv.Itoa(id) }
	return is(user, f.Owner, f.UID) && is(group, f.Group, f.GID)
}

func isText(data []byte) bool { return utf8.Valid(data) && !bytes.Contains(data, []byte{0}) }

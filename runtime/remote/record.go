package remote

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Installed returns the paths recorded under scope, sorted.
func (c *Conn) Installed(ctx context.Context, scope string) ([]string, error) {
	if err := checkLine("scope", scope); err != nil {
		return nil, err
	}
	out, err := c.call(ctx, Quote("installed", scope))
	if err != nil {
		return nil, fmt.Errorf("list the files of %q: %w", scope, err)
	}
	paths := strings.FieldsFunc(out, func(r rune) bool { return r == '\n' })
	slices.Sort(paths)
	return paths, nil
}

// Adopt records files that are on the host as if Put had made them under scope, so that
// Uninstall removes them. It passes over those that are absent, or have a scope.
func (c *Conn) Adopt(ctx context.Context, scope string, paths ...string) error {
	if err := checkLine("scope", scope); err != nil {
		return err
	}
	calls := []string{"true"}
	for _, p := range paths {
		p, err := cleanPath(p)
		if err != nil {
			return err
		}
		calls = append(calls, Quote("adopt", scope, recordKey(p), p))
	}
	c.record.RLock()
	defer c.record.RUnlock()
	if _, err := c.call(ctx, strings.Join(calls, "; ")); err != nil {
		return fmt.Errorf("adopt the files of %q: %w", scope, err)
	}
	return nil
}

// HasMarks reports whether the record holds a mark under scope.
func (c *Conn) HasMarks(ctx context.Context, scope string) (bool, error) {
	out, err := c.call(ctx, Quote("has_marks", scope))
	if err != nil {
		return false, fmt.Errorf("list the marks of %q: %w", scope, err)
	}
	return out != "", nil
}

// Uninstall removes the files and marks recorded under scope and the folders
// that Put made for them, once empty. A file that Put replaced comes back. A
// record that is then empty goes too.
func (c *Conn) Uninstall(ctx context.Context, scope string) error {
	if scope == "" {
		return errors.New("cannot uninstall without a scope, as what those files replaced was not kept: name the scope")
	}
	if err := checkLine("scope", scope); err != nil {
		return err
	}
	if err := c.takeBack(ctx, "uninstall", scope); err != nil {
		return fmt.Errorf("remove the files of %q: %w", scope, err)
	}
	return nil
}

// Remove is Uninstall for single files. It leaves alone those that the record
// does not list, so calling it twice cannot delete a file that it put back.
func (c *Conn) Remove(ctx context.Context, paths ...string) error {
	call := []string{"remove"}
	for _, p := range paths {
		p, err := cleanPath(p)
		if err != nil {
			return err
		}
		call = append(call, recordKey(p))
	}
	if err := c.takeBack(ctx, call...); err != nil {
		return fmt.Errorf("remove %s: %w", strings.Join(paths, ", "), err)
	}
	return nil
}

func (c *Conn) takeBack(ctx context.Context, call ...string) error {
	c.record.Lock()
	defer c.record.Unlock()
	_, err := c.call(ctx, Quote(call...)+"; close_record")
	return err
}

// Mark returns the value that SetMark stored under name, or "".
func (c *Conn) Mark(ctx context.Context, name string) (string, error) {
	value, err := c.call(ctx, Quote("get_mark", recordKey(name)))
	if err == nil && value != "" {
		value, err = strconv.Unquote(value)
	}
	if err != nil {
		return "", fmt.Errorf("read the mark %q: %w", name, err)
	}
	return value, nil
}

// SetMark atomically stores a small value in the record; "" deletes it.
func (c *Conn) SetMark(ctx context.Context, scope, name, value string) error {
	err := checkLine("scope", scope)
	switch {
	case err != nil:
		return err
	case value == "":
		err = c.takeBack(ctx, "drop_mark", recordKey(name))
	default:
		c.record.RLock()
		defer c.record.RUnlock()
		_, err = c.call(ctx, Quote("set_mark", recordKey(name), scope, strconv.Quote(name), strconv.Quote(value)))
	}
	if err != nil {
		return fmt.Errorf("set the mark %q: %w", name, err)
	}
	return nil
}

// call runs functions of sh/record.sh, if the record's format is known.
func (c *Conn) call(ctx context.Context, script string) (string, error) {
	l, err := c.connected(ctx)
	if err != nil {
		return "", err
	}
	return l.call(ctx, "check_format; "+script)
}

// recordKey returns the file name of an item in the record.
func recordKey(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:16])
}

func cleanPath(p string) (string, error) {
	if !path.IsAbs(p) {
		return "", fmt.Errorf("the path %q is not absolute: start it with /", p)
	}
	return path.Clean(p), checkLine("path", p)
}

func checkLine(what, text string) error {
	if strings.ContainsAny(text, "\n\x00") {
		return fmt.Errorf("the %s %q holds a line break or NUL: remove it", what, text)
	}
	return nil
}

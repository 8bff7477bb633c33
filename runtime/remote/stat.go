package remote

import (
	"context"
	"encoding/base64"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
)

const maxContent = 256 << 10

// Query asks about a path.
type Query struct {
	Path   string
	SHA256 string // what the caller wants there, in hex
	// Content asks for the content too, if it differs from SHA256 and is at most 256 KiB.
	Content bool
}

// FileInfo describes a path, after symbolic links.
type FileInfo struct {
	Exists       bool
	Mode         fs.FileMode
	Owner, Group string
	UID, GID     int
	Size         int64
	SHA256       string // of a regular file
	Content      []byte // nil unless it was asked for and sent
	Scope        string // in the record, if recorded
}

// Stat answers all queries in one round trip and changes nothing. A digest
// comes from the host record while the file's size, inode, mtime and ctime
// match it; otherwise the host hashes the file.
func (c *Conn) Stat(ctx context.Context, queries ...Query) ([]FileInfo, error) {
	if len(queries) == 0 {
		return nil, nil
	}
	var script strings.Builder
	for _, q := range queries {
		p, err := cleanPath(q.Path)
		if err != nil {
			return nil, err
		}
		limit := 0
		if q.Content {
			limit = maxContent
		}
		script.WriteString(Quote("describe", recordKey(p), p, q.SHA256, strconv.Itoa(limit)) + "\n")
	}
	out, err := c.call(ctx, script.String())
	if err != nil {
		return nil, fmt.Errorf("inspect files: %w", err)
	}
	const each = 5
	lines := strings.Split(out, "\n")
	if len(lines) != each*len(queries)+1 {
		return nil, fmt.Errorf("inspect files: the host answered %d lines for %d files", len(lines)-1, len(queries))
	}
	infos := make([]FileInfo, len(queries))
	for i, q := range queries {
		if infos[i], err = parseInfo([each]string(lines[each*i:])); err != nil {
			return nil, fmt.Errorf("inspect %s: %w", q.Path, err)
		}
	}
	return infos, nil
}

// parseInfo reads the answer of describe in sh/record.sh.
func parseInfo(lines [5]string) (FileInfo, error) {
	status, owner, scope, digest, content := lines[0], lines[1], lines[2], lines[3], lines[4]
	info := FileInfo{Exists: status != "", Scope: scope, SHA256: digest}
	if !info.Exists {
		return info, nil
	}
	var mode uint32
	if _, err := fmt.Sscanf(status, "%x %d %d %d", &mode, &info.UID, &info.GID, &info.Size); err != nil {
		return info, fmt.Errorf("stat printed %q: %w", status, err)
	}
	info.Mode = fileMode(mode)
	info.Owner, info.Group, _ = strings.Cut(owner, ":")
	var err error
	if encoded, sent := strings.CutPrefix(content, "+"); sent {
		info.Content, err = base64.StdEncoding.DecodeString(encoded)
	}
	return info, err
}

var (
	specialBits = map[uint32]fs.FileMode{0o4000: fs.ModeSetuid, 0o2000: fs.ModeSetgid, 0o1000: fs.ModeSticky}
	fileTypes   = map[uint32]fs.FileMode{
		0o010000: fs.ModeNamedPipe, 0o020000: fs.ModeDevice | fs.ModeCharDevice, 0o040000: fs.ModeDir,
		0o060000: fs.ModeDevice, 0o140000: fs.ModeSocket,
	}
)

func fileMode(unix uint32) fs.FileMode {
	mode := fs.FileMode(unix).Perm() | fileTypes[unix&0o170000]
	for bit, flag := range specialBits {
		if unix&bit != 0 {
			mode |= flag
		}
	}
	return mode
}

// octal returns mode for chmod. It takes the special bits as Go's flags or as written in octal.
func octal(mode fs.FileMode) string {
	unix := uint32(mode) & 0o7777
	for bit, flag := range specialBits {
		if mode&flag != 0 {
			unix |= bit
		}
	}
	return fmt.Sprintf("%04o", unix)
}

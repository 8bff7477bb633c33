package remote

import (
	"context"
	"encoding/base64"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/kubekeel/kubekeel/internal/filemode"
)

const (
	maxContent = 256 << 10
	// filesPerProcess keeps the longest paths within what a program may be given.
	filesPerProcess = 250
	// filesPerCall bounds the script, which the host keeps in memory.
	filesPerCall = 10000
)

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
	// Secret says that Put last wrote it as that. No diff should show its Content.
	Secret bool
}

// Stat answers up to 10,000 queries in one round trip and changes nothing. A digest
// comes from the host record while the file's size, inode, mtime and ctime
// match it; otherwise the host hashes the file.
func (c *Conn) Stat(ctx context.Context, queries ...Query) ([]FileInfo, error) {
	queries = slices.Clone(queries)
	for i, q := range queries {
		var err error
		if queries[i].Path, err = cleanPath(q.Path); err != nil {
			return nil, err
		}
	}
	var infos []FileInfo
	for asked := range slices.Chunk(queries, filesPerCall) {
		groups := slices.Collect(slices.Chunk(asked, filesPerProcess))
		var script strings.Builder
		for _, group := range groups {
			script.WriteString(lookAt(group))
		}
		out, err := c.call(ctx, script.String())
		if err != nil {
			return nil, fmt.Errorf("inspect files: %w", err)
		}
		lines := strings.Split(out, "\n")
		for _, group := range groups {
			end := slices.Index(lines, endOfLook)
			more, err := parseLook(group, lines[:max(end, 0)])
			if err != nil {
				return nil, fmt.Errorf("inspect files: %w", err)
			}
			infos, lines = append(infos, more...), lines[end+1:]
		}
	}
	return infos, nil
}

const endOfLook = "end"

// lookAt returns the calls of sh/many.sh that answer the queries.
func lookAt(queries []Query) string {
	statuses := []string{"statuses"}
	var recalls, contents strings.Builder
	for i, q := range queries {
		statuses = append(statuses, q.Path)
		recalls.WriteString(Quote("recall", recordKey(q.Path), q.Path) + "\n")
		if q.Content {
			contents.WriteString(Quote("content", strconv.Itoa(i), q.Path, q.SHA256, strconv.Itoa(maxContent)) + "\n")
		}
	}
	return Quote(statuses...) + "\n" + recalls.String() + "digests\n" + contents.String() + "echo " + endOfLook + "\n"
}

func parseLook(queries []Query, lines []string) ([]FileInfo, error) {
	statuses := map[string]FileInfo{}
	for ; len(lines) > 0 && strings.HasPrefix(lines[0], "s"); lines = lines[1:] {
		path, info, err := parseStatus(lines[0][1:])
		if err != nil {
			return nil, err
		}
		statuses[path] = info
	}
	if len(lines) < len(queries) {
		return nil, fmt.Errorf("the host answered %d lines for %d files", len(lines), len(queries))
	}
	recalled, rest := lines[:len(queries)], lines[len(queries):]
	if len(rest) > 0 && rest[0] == "digests" {
		rest = rest[1:]
	}
	infos := make([]FileInfo, len(queries))
	for i, q := range queries {
		info := statuses[q.Path]
		digest, more, _ := strings.Cut(strings.TrimPrefix(recalled[i], "r"), " ")
		secrecy, scope, _ := strings.Cut(more, " ")
		if digest == "?" && len(rest) > 0 {
			// A backslash leads the line of a name that has one.
			digest, _, _ = strings.Cut(strings.TrimPrefix(rest[0], `\`), " ")
			rest = rest[1:]
		}
		// One that has appeared in the middle of the look counts as absent.
		if info.Exists && digest != "-" {
			info.SHA256 = digest
		}
		info.Scope, info.Secret = scope, secrecy == "secret"
		infos[i] = info
	}
	return infos, addContents(queries, infos, rest)
}

func addContents(queries []Query, infos []FileInfo, lines []string) error {
	for _, line := range lines {
		number, encoded, _ := strings.Cut(line, " ")
		i, err := strconv.Atoi(number)
		if err != nil || i < 0 || i >= len(infos) {
			return fmt.Errorf("the host answered %.80q", line)
		}
		if infos[i].Size > maxContent || infos[i].SHA256 == queries[i].SHA256 {
			continue
		}
		if infos[i].Content, err = base64.StdEncoding.DecodeString(encoded); err != nil {
			return err
		}
	}
	return nil
}

func parseStatus(line string) (path string, info FileInfo, err error) {
	fields := strings.SplitN(line, "|", 4)
	var mode uint32
	if len(fields) == 4 {
		_, err = fmt.Sscanf(fields[0]+" "+fields[2], "%x %d %d %d", &mode, &info.UID, &info.GID, &info.Size)
	}
	if err != nil || len(fields) < 4 {
		return "", info, fmt.Errorf("stat printed %q", line)
	}
	info.Exists, info.Mode = true, fileMode(mode)
	info.Owner, info.Group, _ = strings.Cut(fields[1], ":")
	return fields[3], info, nil
}

var fileTypes = map[uint32]fs.FileMode{
	0o010000: fs.ModeNamedPipe, 0o020000: fs.ModeDevice | fs.ModeCharDevice, 0o040000: fs.ModeDir,
	0o060000: fs.ModeDevice, 0o140000: fs.ModeSocket,
}

func fileMode(unix uint32) fs.FileMode {
	return filemode.WithFlags(fs.FileMode(unix)) | fileTypes[unix&0o170000]
}

// octal returns mode for chmod. It takes the special bits as Go's flags or as written in octal.
func octal(mode fs.FileMode) string { return fmt.Sprintf("%04o", filemode.Unix(mode)) }

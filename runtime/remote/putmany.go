package remote

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// SmallFile is one of the files of [Conn.PutMany]. Its fields are those of [File].
type SmallFile struct {
	Path    string
	Mode    fs.FileMode
	Owner   string
	Content []byte
}

// PutMany installs files in one round trip, with a few processes for each folder and none for
// each file. The host holds them all in memory meanwhile, so a call should carry a megabyte or so.
// Each path holds its old file or its new one at all times. The record does not list them.
func (c *Conn) PutMany(ctx context.Context, files ...SmallFile) error {
	if len(files) == 0 {
		return nil
	}
	script, err := installMany(files)
	if err != nil {
		return err
	}
	c.record.RLock()
	defer c.record.RUnlock()
	if _, err := c.call(ctx, script); err != nil {
		return fmt.Errorf("write %s and %d more: %w", files[0].Path, len(files)-1, err)
	}
	return nil
}

// installMany returns the calls of sh/many.sh, with printf to write the files, since sh has that built in.
func installMany(files []SmallFile) (string, error) {
	type access struct{ mode, owner string }
	temp := tempName()
	byFolder, byAccess := map[string][]string{}, map[access][]string{}
	var writes strings.Builder
	for _, f := range files {
		clean, err := checked(File{Path: f.Path, Owner: f.Owner})
		if err != nil {
			return "", err
		}
		folder, name := path.Split(clean.Path)
		staged, how := path.Join(folder, temp, name), access{octal(f.Mode), cmp.Or(f.Owner, "0:0")}
		byFolder[folder], byAccess[how] = append(byFolder[folder], staged), append(byAccess[how], staged)
		fmt.Fprintf(&writes, "printf -- '%s' >%s || %s\n", asFormat(f.Content), Quote(staged), Quote("full", clean.Path))
	}
	folders := slices.Sorted(maps.Keys(byFolder))
	stages := make([]string, len(folders))
	for i, folder := range folders {
		stages[i] = folder + temp
	}

	var script strings.Builder
	call := func(words, paths []string) {
		for some := range slices.Chunk(paths, filesPerProcess) {
			script.WriteString(Quote(slices.Concat(words, some)...) + " || exit\n")
		}
	}
	script.WriteString("clear() {\n")
	call([]string{"rm", "-rf"}, stages)
	script.WriteString("}\ntrap clear EXIT\n")
	call([]string{"stages"}, stages)
	script.WriteString(writes.String())
	for how, staged := range byAccess {
		call([]string{"set_access", how.mode, how.owner}, staged)
	}
	call([]string{"settle"}, stages)
	for _, folder := range folders {
		call([]string{"deliver", folder}, byFolder[folder])
	}
	return script.String(), nil
}

// asFormat returns what printf turns into content, for between single quotes.
func asFormat(content []byte) string {
	var b strings.Builder
	for _, c := range content {
		switch {
		case c == '%':
			b.WriteString("%%")
		case c == '\n', c == '\t', c >= ' ' && c <= '~' && c != '\\' && c != '\'':
			b.WriteByte(c)
		default:
			b.Write([]byte{'\\', '0' + c>>6, '0' + c>>3&7, '0' + c&7})
		}
	}
	return b.String()
}

package hooks

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const scriptName = ".kubekeel-hook.sh"

// parcel is a script and its materials. They travel as one tar stream, which
// leaves nothing in the host's record.
type parcel struct {
	entries []entry
	digest  string
	// crlf lists the scripts among the materials that have Windows line endings.
	crlf []string
}

type entry struct {
	tar.Header
	open func() (io.ReadCloser, error)
}

func pack(s config.Script) (parcel, error) {
	var p parcel
	sum := sha256.New()
	if err := p.addFile(sum, scriptName, 0o600, action.Bytes([]byte(s.Bash))); err != nil {
		return p, err
	}
	for _, material := range s.Materials {
		if err := p.add(sum, material, filepath.Base(material)); err != nil {
			return p, fmt.Errorf("cannot read the hook's materials: %w\n  Check the path, which is relative to the Cluster file.", err)
		}
	}
	p.digest = hex.EncodeToString(sum.Sum(nil))
	return p, nil
}

// add follows links, since their targets are not on the host.
func (p *parcel) add(sum io.Writer, local, name string) error {
	info, err := os.Stat(local)
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(p.entries, func(e entry) bool { return e.Name == name }):
		return fmt.Errorf("%s is the second one named %s", local, name)
	case info.Mode().IsRegular():
		if isCRLFScript(local) {
			p.crlf = append(p.crlf, local)
		}
		// Only the x bit counts, so another workstation's umask is no change.
		mode := fs.FileMode(0o644)
		if info.Mode()&0o100 != 0 {
			mode = 0o755
		}
		return p.addFile(sum, name, mode, action.LocalFile(local))
	case !info.IsDir():
		return fmt.Errorf("%s is neither a file nor a folder", local)
	}
	p.entries = append(p.entries, entry{Header: tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: 0o755}})
	fmt.Fprintf(sum, "%q\n", name)
	children, err := os.ReadDir(local)
	for _, child := range children {
		if err := p.add(sum, filepath.Join(local, child.Name()), path.Join(name, child.Name())); err != nil {
			return err
		}
	}
	return err
}

func (p *parcel) addFile(sum io.Writer, name string, mode fs.FileMode, source action.Source) error {
	content, err := source()
	if err != nil {
		return err
	}
	p.entries = append(p.entries, entry{tar.Header{Name: name, Mode: int64(mode), Size: content.Size}, content.Open})
	fmt.Fprintf(sum, "%q %o %s\n", name, mode, content.SHA256)
	return nil
}

func isCRLFScript(local string) bool {
	f, err := os.Open(local)
	if err != nil {
		return false
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 512))
	first, _, _ := bytes.Cut(head, []byte("\n"))
	return bytes.HasSuffix(first, []byte("\r")) && (bytes.HasPrefix(first, []byte("#!")) || strings.HasSuffix(local, ".sh"))
}

func (p parcel) open() io.ReadCloser {
	r, w := io.Pipe()
	go func() { w.CloseWithError(p.writeTo(tar.NewWriter(w))) }()
	return r
}

func (p parcel) writeTo(w *tar.Writer) error {
	for _, e := range p.entries {
		if err := w.WriteHeader(&e.Header); err != nil {
			return err
		}
		if e.open == nil {
			continue
		}
		r, err := e.open()
		if err != nil {
			return err
		}
		_, err = io.Copy(w, r)
		r.Close()
		if err != nil {
			return err
		}
	}
	return w.Close()
}

package export

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/kdomanski/iso9660"

	"github.com/kubekeel/kubekeel/modules/supply/download"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

func (x *export) packageJobs() []job {
	var jobs []job
	for _, system := range x.Systems {
		set := packageSet{export: x, system: system, seen: map[artifact.Item]bool{}}
		jobs = append(jobs, job{fmt.Sprintf("packages for %s %s (%s)", system.ID, system.Version, system.Arch), set.addAll})
	}
	return jobs
}

// packageSet is the packages of one distribution and architecture.
type packageSet struct {
	*export
	system config.OperatingSystem
	seen   map[artifact.Item]bool
}

func (s packageSet) addAll(ctx context.Context) error {
	repo := s.system.Repository
	if len(repo.Packages) == 0 && repo.ISO.LocalPath == "" && repo.ISO.URL == "" {
		return nil // as KubeKey writes it
	}
	if s.system.ID == "" || s.system.Version == "" {
		return errors.New("operatingSystems needs id and version\n  Give ID and VERSION_ID of the hosts' /etc/os-release.")
	}
	errs := []error{s.addISO(ctx, repo.ISO)}
	for _, from := range repo.Packages {
		errs = append(errs, s.addSource(ctx, from))
	}
	if err := errors.Join(errs...); err != nil || len(s.seen) > 0 {
		return err
	}
	return errors.New("found no .deb or .rpm file\n  Check the folders; docs/air-gap.md shows how to fill them.")
}

func (s packageSet) addSource(ctx context.Context, from string) error {
	if artifact.IsURL(from) {
		file, err := s.fetch(ctx, source{url: from})
		if err != nil {
			return err
		}
		return s.addPath(fileName(from), file.Path, file.origin)
	}
	root, err := filepath.EvalSymlinks(from)
	if err != nil {
		return err
	}
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !isPackage(path) {
			return err
		}
		return s.addPath(entry.Name(), path, artifact.Origin{})
	})
}

func (s packageSet) addPath(name, path string, origin artifact.Origin) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return s.addPackage(name, origin, f)
}

// addISO takes the packages out of an ISO such as KubeKey publishes.
func (s packageSet) addISO(ctx context.Context, iso config.ISO) error {
	var file fetched
	var err error
	switch {
	case iso.LocalPath != "":
		file.Path, err = iso.LocalPath, checkLocal(iso.LocalPath, iso.Checksum)
	case iso.URL != "":
		file, err = s.fetch(ctx, source{url: iso.URL, sha256: iso.Checksum, pinned: iso.Checksum != ""})
	}
	if err != nil || file.Path == "" {
		return err
	}
	f, err := os.Open(file.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	image, err := iso9660.OpenImage(f)
	if err != nil {
		return fmt.Errorf("cannot read the ISO: %w", err)
	}
	root, err := image.RootDir()
	if err != nil {
		return fmt.Errorf("cannot read the ISO: %w", err)
	}
	return s.addISOFolder(root, file.origin, 8)
}

// addISOFolder is bounded by depth because a damaged ISO's folders can form a loop.
func (s packageSet) addISOFolder(folder *iso9660.File, origin artifact.Origin, depth int) error {
	children, err := folder.GetChildren()
	for _, child := range children {
		switch {
		case err != nil:
		case child.IsDir() && depth > 0:
			err = s.addISOFolder(child, origin, depth-1)
		case !child.IsDir() && isPackage(child.Name()):
			err = s.addPackage(child.Name(), origin, child.Reader())
		}
	}
	return err
}

func checkLocal(path, want string) error {
	if want == "" {
		return nil
	}
	got, err := download.HashFile(path)
	if err == nil && got != want {
		err = fmt.Errorf("%s: %w\n  Check the file and iso.checksum.", path, &download.MismatchError{Got: got, Want: want})
	}
	return err
}

var packageMagic = map[string]string{".deb": "!<ar", ".rpm": "\xed\xab\xee\xdb"}

func isPackage(name string) bool { return packageMagic[path.Ext(name)] != "" }

// Package files end in their architecture, under Debian's or RPM's name for it.
var archSuffixes = map[string][]string{"amd64": {"_amd64.deb", ".x86_64.rpm"}, "arm64": {"_arm64.deb", ".aarch64.rpm"}}

func (s packageSet) addPackage(name string, origin artifact.Origin, content io.Reader) error {
	magic := make([]byte, 4)
	if _, err := io.ReadFull(content, magic); err != nil || string(magic) != packageMagic[path.Ext(name)] {
		return fmt.Errorf("%s is not a .deb or .rpm package\n  Remove it, or download it again.", name)
	}
	for arch, suffixes := range archSuffixes {
		for _, suffix := range suffixes {
			if arch != s.system.Arch && strings.HasSuffix(name, suffix) {
				return fmt.Errorf("%s is for %s\n  List it under an operatingSystems item with that arch.", name, arch)
			}
		}
	}
	item := artifact.OSPackage(s.system.ID, s.system.Version, s.system.Arch, name)
	if s.seen[item] {
		return nil
	}
	s.seen[item] = true
	return s.builder.AddFileFrom(item, origin, io.MultiReader(bytes.NewReader(magic), content))
}

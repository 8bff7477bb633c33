package export

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/modules/supply/download"
	"github.com/kubekeel/kubekeel/runtime/artifact"
)

// Store is a folder of artifacts: those that were imported, and those that runs
// without -a made for themselves. Their names sort by age.
type Store string

// open opens the imported ones, or all, as one. It returns nil when there are none.
func (s Store) open(all bool) (*artifact.Bundle, error) {
	paths, err := s.paths()
	paths = slices.DeleteFunc(paths, func(path string) bool { return !all && strings.Contains(filepath.Base(path), fetchedLabel) })
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	b, err := artifact.Open(paths...)
	return b, s.explain(err)
}

func (s Store) paths() ([]string, error) {
	entries, err := os.ReadDir(string(s))
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	var paths []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".tar") {
			paths = append(paths, filepath.Join(string(s), entry.Name()))
		}
	}
	return paths, err
}

func (s Store) has(label string) bool {
	paths, _ := s.paths() // what cannot be listed is not there
	return slices.ContainsFunc(paths, func(path string) bool { return strings.HasSuffix(path, label+".tar") })
}

func (s Store) explain(err error) error {
	if bad, ok := errors.AsType[*artifact.Error](err); ok {
		bad.Remedy = fmt.Sprintf("Delete %s. kk then downloads again, or you can import again.", s)
	}
	return err
}

func (s Store) newPath(label string) (string, error) {
	name := time.Now().UTC().Format("20060102T150405.000000000") + "-" + label + ".tar"
	return filepath.Join(string(s), name), os.MkdirAll(string(s), 0o700)
}

// Import copies artifacts in, if they are sound together with what is there.
// It reports whether any was new.
func (s Store) Import(ctx context.Context, paths []string, dryRun bool) (changed bool, err error) {
	held, err := s.paths()
	if err != nil {
		return false, err
	}
	if err := checkImport(ctx, held, paths); err != nil {
		return false, err
	}
	for _, path := range paths {
		sum, err := download.HashFile(path)
		if err != nil {
			return changed, err
		}
		label := sum[:16]
		if s.has(label) {
			continue
		}
		if changed = true; !dryRun {
			if err := s.copyIn(path, label); err != nil {
				return changed, err
			}
		}
	}
	return changed, nil
}

// checkImport lets a delta lean on a base that was imported earlier.
func checkImport(ctx context.Context, held, paths []string) error {
	b, err := artifact.Open(slices.Concat(held, paths)...)
	if err != nil {
		return err
	}
	defer b.Close()
	return b.VerifyAll(ctx)
}

func (s Store) copyIn(from, label string) error {
	to, err := s.newPath(label)
	if err != nil {
		return err
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	defer os.Remove(to + ".partial")
	if err := writeFile(to+".partial", source, 0o600); err != nil {
		return err
	}
	return os.Rename(to+".partial", to)
}

package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipelinefile"
)

// decodeChart yields a chart on the workstation, or else helm's arguments for
// one that the master finds by itself.
func decodeChart(c pipelinefile.Call) func(*pipelinefile.Scope) (action.Source, []string) {
	n := c.Need("chart")
	name := n.Text()
	if name != "" && !c.Get("repo").Exists() && !strings.Contains(name, "://") {
		source, err := localChart(n, name)
		// What is left is REPO/NAME, or a path on the master.
		onMaster := errors.Is(err, fs.ErrNotExist) && (path.IsAbs(name) || strings.Contains(name, "{{") ||
			strings.Count(name, "/") == 1 && name[0] != '.' && path.Ext(name) != ".tgz")
		if !onMaster {
			if err != nil {
				n.Errorf("%v; name a chart's folder or .tgz file, relative to this file", err)
			}
			return func(*pipelinefile.Scope) (action.Source, []string) { return source, nil }
		}
	}
	chart, repo, version := n.Template(), c.Get("repo").Template(), c.Get("version").Template()
	return func(s *pipelinefile.Scope) (action.Source, []string) {
		args := []string{chart(s)}
		if url := repo(s); url != "" {
			args = append(args, "--repo", url)
		}
		if v := version(s); v != "" {
			args = append(args, "--version", v)
		}
		return nil, args
	}
}

func localChart(n pipelinefile.Node, name string) (action.Source, error) {
	local, err := n.Resolve(name)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(local); err != nil || !info.IsDir() {
		return action.LocalFile(local), err
	}
	folder := os.DirFS(local)
	if _, err := fs.Stat(folder, "Chart.yaml"); err != nil {
		return nil, fmt.Errorf("%s has no Chart.yaml", local)
	}
	packed, err := packChart(folder)
	return action.Bytes(packed), err
}

// packChart leaves out times and owners, so that the same files make the same chart.
func packChart(folder fs.FS) ([]byte, error) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	w := tar.NewWriter(zip)
	err := fs.WalkDir(folder, ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && e.IsDir() && e.Name() == ".git" {
			return fs.SkipDir
		}
		if err != nil || e.IsDir() {
			return err
		}
		data, err := fs.ReadFile(folder, name)
		if err != nil {
			return err
		}
		if err := w.WriteHeader(&tar.Header{Name: "chart/" + name, Mode: 0o644, Size: int64(len(data))}); err != nil {
			return err
		}
		_, err = w.Write(data)
		return err
	})
	err = errors.Join(err, w.Close(), zip.Close())
	return packed.Bytes(), err
}

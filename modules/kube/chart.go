package kube

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/kubekeel/kubekeel/core/action"
)

// LocalChart returns a chart on the workstation: a folder, or a packaged one.
func LocalChart(local string) (action.Source, error) {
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

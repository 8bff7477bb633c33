// Package export gathers what a cluster needs from its makers, and writes it as
// an artifact. upstream.go says where things are, and versions.go which to take.
package export

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/modules/supply/download"
	"github.com/kubekeel/kubekeel/modules/supply/registry/client"
	"github.com/kubekeel/kubekeel/runtime/artifact"
)

const (
	jobsAtOnce   = 8
	partialFiles = ".kubekeel-*.partial"
)

// Exporter holds the ways to the outside.
type Exporter struct {
	Cache      *download.Cache
	Registries client.Client
	Mirrors    Mirrors
	// Warn may be called from several goroutines.
	Warn func(string)
}

// WarnWith sets Warn, for downloads and registries too. It may hear the same text many times.
func (e *Exporter) WarnWith(warn func(string)) {
	e.Warn, e.Cache.Retry.Warn, e.Registries.Warn = warn, warn, warn
}

// Output says how to write an artifact.
type Output struct {
	Path string
	// Base, if set, holds what is to be left out.
	Base *artifact.Bundle
	// Sign, if set, signs the index.
	Sign func(index []byte) []byte
}

// export is one run.
type export struct {
	*Exporter
	Plan
	builder *artifact.Builder
	// helm is the workstation's, for rendering charts.
	helm    func() (string, error)
	scratch string

	mu       sync.Mutex
	failures []error
	files    map[artifact.Item]download.File
	usedPins map[string]bool
}

// Export writes the artifact. It tries every item, and its error names all that
// failed. A file at the path is replaced only by a complete artifact.
func (e *Exporter) Export(ctx context.Context, p Plan, out Output) error {
	// Made first, so that a bad path fails before the downloads.
	f, err := os.CreateTemp(filepath.Dir(out.Path), partialFiles)
	if err != nil {
		return fmt.Errorf("%w\n  Name a file in a folder that you can write to.", err)
	}
	defer os.Remove(f.Name())
	defer f.Close()
	if err := os.MkdirAll(e.Cache.Dir, 0o700); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(e.Cache.Dir, "scratch-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	x := &export{
		Exporter: e, Plan: p, builder: artifact.NewBuilder(scratch), scratch: scratch,
		files: map[artifact.Item]download.File{}, usedPins: map[string]bool{},
	}
	defer x.builder.Close()
	x.helm = sync.OnceValues(func() (string, error) { return x.ownHelm(ctx) })
	x.builder.Omit(out.Base)
	x.builder.Sign(out.Sign)
	if err := x.gather(ctx); err != nil {
		return err
	}
	if _, err := x.builder.WriteTo(f); err != nil {
		return err
	}
	if err := errors.Join(f.Chmod(0o644), f.Sync(), f.Close(), ctx.Err()); err != nil {
		return err
	}
	return os.Rename(f.Name(), out.Path)
}

func (x *export) gather(ctx context.Context) error {
	if !x.ImagesOnly {
		for _, v := range x.Versions {
			x.builder.AddVersions(v)
		}
	}
	x.warnOfUnmirrored()
	var g errgroup.Group
	g.SetLimit(jobsAtOnce)
	start := func(jobs []job) {
		for _, j := range jobs {
			g.Go(func() error { return x.run(ctx, j) })
		}
	}
	start(x.fileJobs())
	start(x.imageJobs(x.neededImages()))
	start(x.packageJobs())
	if err := g.Wait(); err != nil {
		return err
	}
	start(x.imageJobs(x.extraImages(ctx)))
	if err := g.Wait(); err != nil {
		return err
	}

	if len(x.failures) > 0 {
		slices.SortFunc(x.failures, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
		return errors.Join(x.failures...)
	}
	if len(x.Debs)+len(x.RPMs) > 0 && len(x.Systems) == 0 {
		x.Warn("the file asks for OS packages, and the artifact has none. " + remedyPackages)
	}
	for pin := range x.Pins {
		if !x.usedPins[pin] {
			x.Warn(fmt.Sprintf("checksums: %s matches no download, so it checked nothing", pin))
		}
	}
	return nil
}

// job adds one download's worth to the artifact.
type job struct {
	name string
	do   func(ctx context.Context) error
}

// run records a job's failure, and returns only the context's.
func (x *export) run(ctx context.Context, j job) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err := j.do(ctx); err != nil {
		x.mu.Lock()
		defer x.mu.Unlock()
		x.failures = append(x.failures, fmt.Errorf("%s: %w", j.name, err))
	}
	return ctx.Err()
}

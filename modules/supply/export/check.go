package export

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/artifact"
)

// Check verifies all of a bundle, and that it holds all that the plan needs.
// Charts are rendered again with the helm on PATH, in case their values changed;
// the bundle's own is never run on the workstation.
func Check(ctx context.Context, b *artifact.Bundle, p Plan, warn func(string)) error {
	scratch, err := os.MkdirTemp("", "kubekeel-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	r := renderer{
		Plan: p,
		helm: func() (string, error) { return exec.LookPath("helm") },
		path: func(item artifact.Item) (string, error) { return extract(ctx, b, item, scratch) },
	}
	images := slices.Clone(p.Extras)
	var failures []error
	r.each(ctx, func(name string, found []mention, err error) {
		switch {
		case errors.Is(err, exec.ErrNotFound):
			warn(name + ": helm is not on PATH, so only the images that its chart ran at the export are checked")
		case err != nil:
			failures = append(failures, fmt.Errorf("%s: %w", name, err))
		}
		for _, m := range found {
			if !m.guessed {
				images = append(images, m.image)
			}
		}
	})
	items := slices.DeleteFunc(slices.Clone(p.Items), func(item artifact.Item) bool { return slices.Contains(p.Optional, item) })
	for _, image := range images {
		for _, arch := range p.Arches {
			items = append(items, artifact.Item{Kind: artifact.KindImage, Name: image, Arch: arch})
		}
	}
	if lacking := lackingPackages(b.Contents(), p); lacking != nil {
		failures = append(failures, fmt.Errorf("the artifact lacks the packages %s\n  %s", strings.Join(lacking, ", "), remedyPackages))
	}
	return errors.Join(append(failures, b.VerifyAll(ctx, items...))...)
}

const remedyPackages = "List their files under operatingSystems in a Manifest, and give it to the export with -m."

// lackingPackages goes by file names. What a package depends on shows only on a host.
func lackingPackages(contents []artifact.Entry, p Plan) (lacking []string) {
	look := func(wanted, file string) {
		name := wanted[:strings.IndexAny(wanted+"=", "=:*")]
		pattern := regexp.MustCompile("/" + regexp.QuoteMeta(name) + file)
		for _, arch := range p.Arches {
			if !slices.ContainsFunc(contents, func(e artifact.Entry) bool { return e.Arch == arch && pattern.MatchString(e.Name) }) {
				lacking = append(lacking, wanted+" ("+arch+")")
			}
		}
	}
	for _, name := range p.Debs {
		look(name, `_.*\.deb$`)
	}
	for _, name := range p.RPMs {
		look(name, `([-.]\d.*|\.\w+)\.rpm$`)
	}
	return lacking
}

func extract(ctx context.Context, b *artifact.Bundle, item artifact.Item, dir string) (string, error) {
	file, err := b.File(item)
	if err != nil || b.Verify(ctx, []artifact.Item{item}) != nil {
		return "", errUnavailable
	}
	content, err := file.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	path := filepath.Join(dir, file.SHA256)
	return path, writeFile(path, content, 0o600)
}

package export

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/supply/download"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// fetchedLabel is in the names of the artifacts that Online writes.
const fetchedLabel = "fetched"

// Online supplies a run that has no -a. It exports what the store lacks into
// the store, so the nodes need no internet and a second run needs none at all.
type Online struct {
	store    Store
	cluster  *config.Cluster
	exporter *Exporter
	// imported chooses the versions. What earlier runs fetched does not, or a
	// newer kk could never bring newer ones.
	imported *artifact.Bundle

	mu sync.Mutex
	// opened grows, since tasks may still read from an earlier bundle.
	opened []*artifact.Bundle

	// warned spans the several exports of one run.
	warned sync.Map
}

// NewOnline downloads nothing yet.
func NewOnline(store Store, c *config.Cluster, e *Exporter) (o *Online, err error) {
	o = &Online{store: store, cluster: c, exporter: e}
	if o.imported, err = store.open(false); err != nil {
		return nil, err
	}
	return o, o.reopen()
}

func (o *Online) reopen() error {
	b, err := o.store.open(true)
	o.mu.Lock()
	defer o.mu.Unlock()
	if b != nil {
		o.opened = append(o.opened, b)
	}
	return err
}

// Close closes the store's artifacts.
func (o *Online) Close() error {
	var errs []error
	for _, b := range append(o.opened, o.imported) {
		if b != nil {
			errs = append(errs, b.Close())
		}
	}
	return errors.Join(errs...)
}

// Versions prefers those of an imported artifact to kk's own table.
func (o *Online) Versions(kubernetes string) (artifact.Versions, error) {
	if o.imported != nil {
		if v, err := o.imported.Versions(kubernetes); err == nil {
			return v, nil
		}
	}
	return DefaultVersions(kubernetes, o.exporter.Warn)
}

// Releases lists what has been imported, and a current patch of each other minor
// that kk knows. A minor that is at hand thus needs no download.
func (o *Online) Releases() []config.Version {
	var all []config.Version
	if o.imported != nil {
		all = o.imported.Releases()
	}
	return withCurrentPatches(all)
}

// AtHand returns what the store holds, or nil.
func (o *Online) AtHand() *artifact.Bundle {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.opened) == 0 {
		return nil
	}
	return o.opened[len(o.opened)-1]
}

// Get returns a bundle that holds the items, verified.
func (o *Online) Get(ctx context.Context, v artifact.Versions, items []artifact.Item) (*artifact.Bundle, error) {
	if p := o.plan(v, items); len(p.Items) > 0 {
		if err := o.fetch(ctx, p, fetchedLabel); err != nil {
			return nil, err
		}
	}
	b := o.AtHand()
	if b == nil {
		return nil, nil
	}
	return b, o.store.explain(b.Verify(ctx, items))
}

// Discover fetches the add-ons and the images that they run, unless it has done
// so for these same add-ons, or an imported artifact has them.
func (o *Online) Discover(ctx context.Context, v artifact.Versions, arches []string) error {
	c := o.cluster
	if len(c.Addons) == 0 && c.LoadBalancer.Values.IsZero() {
		return nil
	}
	files := artifact.Needs(c, v, config.Host{Roles: []string{config.RoleControlPlane}}, "")
	files = slices.DeleteFunc(files, func(i artifact.Item) bool { return i.Kind != artifact.KindChart && i.Kind != artifact.KindFile })
	if o.imported != nil && o.imported.Verify(ctx, files) == nil {
		return nil
	}
	p := o.plan(v, nil)
	p.Arches = arches
	for _, item := range files {
		p.add(item)
	}
	sum, err := fingerprint(p)
	if label := fetchedLabel + "-" + sum; err == nil && !o.store.has(label) {
		err = o.fetch(ctx, p, label)
	}
	return err
}

// fingerprint changes when the plan does, or a file that its add-ons read.
func fingerprint(p Plan) (string, error) {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(p); err != nil {
		return "", err
	}
	for _, a := range p.Addons {
		for _, source := range append([]string{a.Sources.Chart.Path, a.Sources.Chart.ValuesFile}, a.Sources.YAML.Path...) {
			// A URL leads to nothing here, and a file that is absent is reported later.
			root, _ := filepath.EvalSymlinks(source)
			if !filepath.IsAbs(root) {
				continue
			}
			_ = filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
				if err == nil && !info.IsDir() {
					fmt.Fprintln(hash, path, info.Size(), info.ModTime().UnixNano())
				}
				return err
			})
		}
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil)), nil
}

// plan lists those of the items that the store lacks.
func (o *Online) plan(v artifact.Versions, items []artifact.Item) Plan {
	var held []artifact.Entry
	if b := o.AtHand(); b != nil {
		held = b.Contents()
	}
	p := Plan{Versions: []artifact.Versions{v}, Addons: o.cluster.Addons, Balancer: o.cluster.LoadBalancer, Pushable: o.cluster.Registry.PrivateRegistry != ""}
	for _, item := range items {
		if item.Part = ""; !slices.ContainsFunc(held, func(e artifact.Entry) bool { return e.Held && e.Item == item }) {
			p.add(item)
		}
	}
	return p
}

func (o *Online) fetch(ctx context.Context, p Plan, label string) error {
	path, err := o.store.newPath(label)
	if err != nil {
		return err
	}
	e := *o.exporter
	e.WarnWith(func(text string) {
		if _, again := o.warned.LoadOrStore(text, true); !again {
			report.Warnf(ctx, "%s", text)
		}
	})
	e.Cache.Progress = download.Lines(func(text string) { report.Infof(ctx, "%s", text) })
	report.Waiting(ctx, "downloads")
	if err := e.Export(ctx, p, Output{Path: path, Base: o.AtHand()}); err != nil {
		return err
	}
	return o.reopen()
}

// GetRegistry adds the registry's program to what is at hand.
func (o *Online) GetRegistry(ctx context.Context, v artifact.Versions, arch string) error {
	_, err := o.Get(ctx, v, []artifact.Item{RegistryProgram(v, arch)})
	return err
}

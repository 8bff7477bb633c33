package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/modules/supply/download"
	"github.com/kubekeel/kubekeel/modules/supply/export"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

func init() { register("artifact", artifactExportCommand) }

// wishFlags say what an artifact is to hold.
type wishFlags struct {
	export.Wish
	cluster, manifest string
	localStorage      bool
}

func (f *wishFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.cluster, "filename", "f", "", "the Cluster `file`")
	flags.StringVarP(&f.manifest, "manifest", "m", "", "the Manifest `file`; with -f, it adds versions, images, packages and checksums")
	flags.StringSliceVar(&f.Kubernetes, "with-kubernetes", nil, "Kubernetes `versions`, in place of the files'")
	flags.StringSliceVar(&f.Arches, "arch", nil, "`architectures` of the hosts that the file gives none (default amd64)")
	flags.StringSliceVar(&f.Images, "image", nil, "more `images`, for workloads; NAME=SOURCE bundles one under another name")
	flags.BoolVar(&f.localStorage, "with-local-storage", false, "also what this flag of create cluster needs")
}

// load reads the files. The hosts' secrets are not needed, and may be absent.
func (f *wishFlags) load(warn func(string)) (registry config.Registry, err error) {
	var warnings []config.Problem
	registry.Auths = map[string]config.RegistryAuth{}
	if f.cluster != "" {
		if f.Cluster, err = loadWithoutHosts(f.cluster, warn); err != nil {
			return registry, err
		}
		f.Cluster.Storage.Local = f.Cluster.Storage.Local || f.localStorage
		warnings, registry.InsecureRegistries = f.Cluster.Warnings, f.Cluster.Registry.InsecureRegistries
		maps.Copy(registry.Auths, f.Cluster.Registry.Auths)
	}
	if f.manifest != "" {
		if f.Manifest, err = config.LoadManifest(f.manifest); err != nil {
			return registry, err
		}
		warnings = append(warnings, f.Manifest.Warnings...)
		maps.Copy(registry.Auths, f.Manifest.Registry.Auths)
	}
	for _, w := range warnings {
		warn(w.String())
	}
	return registry, nil
}

// loadWithoutHosts reads a Cluster file for a command that logs in to no host.
func loadWithoutHosts(path string, warn func(string)) (*config.Cluster, error) {
	if c, err := config.Load(path, config.Options{MayBeAdopted: true}); err == nil {
		return c, nil
	}
	c, err := config.Load(path, config.Options{SkipSecrets: true, MayBeAdopted: true})
	if err == nil && len(c.Registry.Auths) > 0 {
		warn("a secret in the file cannot be read, so no ${env:...} or ${file:...} is used for registry logins; kk validate says which")
	}
	return c, err
}

type exportFlags struct {
	wish      wishFlags
	download  downloadFlags
	base      artifactFlags
	output    string
	signKey   string
	transport string
	// These are more sources of images.
	charts, manifests []string
	values            string
}

func artifactExportCommand(a *app) *cobra.Command {
	var f exportFlags
	cmd := &cobra.Command{
		Use:   "export (-f CLUSTER | -m MANIFEST | --images-only) [-o FILE]",
		Short: "Download all that a cluster needs into one file",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.export(cmd.Context(), &f) },
	}
	f.wish.add(cmd)
	f.download.add(cmd)
	f.base.addKey(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "kubekeel-artifact.tar", "the `file` to write")
	flags.StringVar(&f.signKey, "sign-key", "", "sign with the minisign secret key in this `file`")
	flags.StringArrayVar(&f.base.paths, "base", nil, "leave out what this `artifact` holds")
	flags.BoolVar(&f.wish.ImagesOnly, "images-only", false, "bundle only images for workloads: those named, and those that add-ons run")
	flags.StringArrayVar(&f.charts, "from-chart", nil, "with --images-only, those of the chart at this `path`")
	flags.StringVar(&f.values, "values", "", "the `file` of that chart's values")
	flags.StringArrayVar(&f.manifests, "from-manifests", nil, "with --images-only, those of the manifests at this `path` or URL")
	addTransportFlag(cmd, &f.transport)
	flags.Int("image-start-index", 0, "")
	flags.Bool("skip-remove-artifact", false, "")
	_ = flags.MarkDeprecated("image-start-index", "an export resumes by itself")
	_ = flags.MarkDeprecated("skip-remove-artifact", "downloads always stay in the cache")
	return cmd
}

// addTransportFlag accepts KubeKey's --image-transport.
func addTransportFlag(cmd *cobra.Command, transport *string) {
	cmd.Flags().StringVar(transport, "image-transport", "", "")
	_ = cmd.Flags().MarkHidden("image-transport")
}

func checkTransport(transport string) error {
	if cmp.Or(transport, "docker") != "docker" {
		return fmt.Errorf("--image-transport is %s, and kk talks only to registries\n  Push the images to one, and leave the flag out.", transport)
	}
	return nil
}

func (f *exportFlags) check() error {
	switch {
	case f.wish.cluster == "" && f.wish.manifest == "" && !f.wish.ImagesOnly:
		return errors.New("nothing to export\n  Give a Cluster file with -f FILE, a Manifest with -m FILE, or --images-only.")
	case len(f.charts)+len(f.manifests) > 0 && !f.wish.ImagesOnly:
		return errors.New("--from-chart and --from-manifests need --images-only\n  For a whole artifact, list them under addons in the Cluster file.")
	case f.values != "" && len(f.charts) != 1:
		return errors.New("--values is for one chart\n  Give --from-chart once.")
	}
	if len(f.base.keys) > 0 && len(f.base.paths) == 0 {
		return errors.New("--verify-key checks a --base, and there is none\n  To sign the new artifact, give --sign-key.")
	}
	out, err := os.Stat(f.output)
	if err == nil && !out.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file\n  Name the file to write with -o.", f.output)
	}
	for _, input := range append([]string{f.wish.cluster, f.wish.manifest, f.signKey}, f.base.paths...) {
		if in, err := os.Stat(input); err == nil && os.SameFile(in, out) {
			return fmt.Errorf("-o would replace %s, which the export reads\n  Name another file.", input)
		}
	}
	return checkTransport(f.transport)
}

// sources returns the charts and manifests of the command line, as add-ons.
func (f *exportFlags) sources() (all []config.Addon) {
	for _, path := range f.charts {
		all = append(all, config.Addon{Name: "chart", Namespace: "default", Sources: config.AddonSources{Chart: config.Chart{Path: path, ValuesFile: f.values}}})
	}
	if len(f.manifests) > 0 {
		all = append(all, config.Addon{Name: "manifests", Sources: config.AddonSources{YAML: config.Manifests{Path: f.manifests}}})
	}
	return all
}

func (a *app) export(ctx context.Context, f *exportFlags) error {
	if err := f.check(); err != nil {
		return err
	}
	out := export.Output{Path: f.output}
	warn := warnOnce(download.LinesTo(a.stderr))
	registry, err := f.wish.load(warn)
	if err != nil {
		return err
	}
	f.wish.Addons = f.sources()
	plan, err := f.wish.Plan(warn)
	if err != nil {
		return err
	}
	if a.dryRun {
		return a.showPlan(plan)
	}
	if out.Sign, err = a.signer(f.signKey); err != nil {
		return err
	}
	if len(f.base.paths) > 0 {
		if out.Base, err = f.base.open(); err != nil {
			return err
		}
		defer out.Base.Close()
		if err := verifyHeld(ctx, out.Base); err != nil {
			return err
		}
	}

	progress := a.progress()
	exporter, err := f.download.exporter(a, registry, progress, warnOnce(progress))
	if err == nil {
		if err = exporter.Export(ctx, plan, out); err != nil {
			err = failure{err}
		}
	}
	progress.Close()
	if err != nil {
		return err
	}
	return a.showWritten(f.output)
}

// verifyHeld checks the bytes that a delta will rely on. A base may be a delta itself.
func verifyHeld(ctx context.Context, b *artifact.Bundle) error {
	var items []artifact.Item
	for _, e := range b.Contents() {
		if e.Held {
			items = append(items, e.Item)
		}
	}
	return b.Verify(ctx, items)
}

// showPlan lists all but what shows only after a download: packages, and add-ons' images.
func (a *app) showPlan(p export.Plan) error {
	if p.ImagesOnly {
		p.Items, p.Versions = nil, []artifact.Versions{}
	}
	items := slices.Clone(p.Items)
	for _, image := range p.Extras {
		for _, arch := range p.Arches {
			items = append(items, artifact.Item{Kind: artifact.KindImage, Name: image, Arch: arch})
		}
	}
	l := listing{Versions: p.Versions}
	for _, item := range items {
		at, _ := export.Locate(item) // images and add-ons have no row
		l.Items = append(l.Items, listedItem{Kind: item.Kind, Name: item.Name, Version: item.Version, Arch: item.Arch, URL: cmp.Or(at.URL, at.Repo)})
	}
	if a.json {
		return a.printJSON(l)
	}
	for i, item := range items {
		fmt.Fprintln(a.stdout, item, l.Items[i].URL)
	}
	return nil
}

func (a *app) showWritten(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return failure{err}
	}
	sum, err := download.HashFile(path)
	if err != nil {
		return failure{err}
	}
	if a.json {
		return a.printJSON(struct {
			Path   string `json:"path"`
			Size   int64  `json:"size"`
			SHA256 string `json:"sha256"`
		}{path, info.Size(), sum})
	}
	fmt.Fprintf(a.stdout, "Wrote %s: %s, SHA-256 %s\n", path, download.Size(info.Size()), sum)
	return nil
}

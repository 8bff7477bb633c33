package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/modules/supply/download"
	"github.com/kubekeel/kubekeel/modules/supply/registry/client"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const chartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

func (x *export) fetchChart(ctx context.Context, c config.Chart) (fetched, error) {
	repo := strings.TrimSuffix(c.Repo, "/")
	if registry, found := strings.CutPrefix(repo, "oci://"); found {
		return x.fetchOCIChart(ctx, registry+"/"+c.Name, c.Version)
	}
	base, err := url.Parse(repo + "/index.yaml")
	if err != nil {
		return fetched{}, err
	}
	text, err := x.Cache.Read(ctx, x.Mirrors.file(base.String()))
	if err != nil {
		return fetched{}, withRemedy(err)
	}
	var index struct {
		Entries map[string][]struct {
			Version, Digest string
			URLs            []string
		}
	}
	if err := yaml.Unmarshal(text, &index); err != nil {
		return fetched{}, fmt.Errorf("%s is not a chart repository's index: %w", download.Public(base.String()), err)
	}
	var versions []string
	for _, entry := range index.Entries[c.Name] {
		versions = append(versions, entry.Version)
	}
	i, err := chooseVersion(versions, c.Version)
	if err != nil {
		return fetched{}, fmt.Errorf("%s: %w", download.Public(repo), err)
	}
	entry := index.Entries[c.Name][i]
	if len(entry.URLs) == 0 {
		return fetched{}, fmt.Errorf("%s gives no URL for version %s", download.Public(repo), entry.Version)
	}
	address, err := base.Parse(entry.URLs[0])
	if err != nil {
		return fetched{}, err
	}
	if address.Host == base.Host && address.Scheme == base.Scheme {
		address.User = base.User
	}
	sum, _ := findChecksum(strings.TrimPrefix(entry.Digest, "sha256:"), "")
	return x.fetch(ctx, source{url: address.String(), sha256: sum})
}

func (x *export) fetchOCIChart(ctx context.Context, name, version string) (fetched, error) {
	repo, err := x.Registries.Open(ctx, x.Mirrors.repository(name))
	if err != nil {
		return fetched{}, err
	}
	// A tag cannot hold the + of a version, so helm writes _.
	tag := strings.ReplaceAll(version, "+", "_")
	if _, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v")); err != nil {
		tags, err := repo.Tags(ctx)
		if err != nil {
			return fetched{}, err
		}
		i, err := chooseVersion(tags, version)
		if err != nil {
			return fetched{}, fmt.Errorf("oci://%s: %w", name, err)
		}
		tag = tags[i]
	}
	manifest, err := repo.Manifest(ctx, tag)
	if err != nil {
		return fetched{}, err
	}
	_, blobs, err := client.Children(manifest.Manifest)
	i := slices.IndexFunc(blobs, func(d v1.Descriptor) bool { return d.MediaType == chartLayer })
	if i < 0 {
		return fetched{}, cmp.Or(err, fmt.Errorf("oci://%s:%s is not a Helm chart", name, tag))
	}
	address, check := "oci://"+name+":"+tag, artifact.CheckPublisher
	request := repo.Blob(blobs[i].Digest.Hex)
	if pin := x.pin(address); pin != "" {
		request.SHA256, check = pin, artifact.CheckPinned
	}
	request.Name = address
	file, err := x.fetchBlob(ctx, repo, request)
	if err != nil {
		return fetched{}, err
	}
	return fetched{file, artifact.Origin{URL: address, SHA256: file.SHA256, Check: check}}, nil
}

// chooseVersion returns the place of the version itself, or else of the newest
// in its range, as helm does.
func chooseVersion(published []string, wanted string) (int, error) {
	if i := slices.Index(published, wanted); i >= 0 {
		return i, nil
	}
	constraint, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	if err != nil {
		return 0, fmt.Errorf("%q is not a version or a range of them", wanted)
	}
	var newest *semver.Version
	chosen := -1
	for i, text := range published {
		v, err := semver.NewVersion(strings.ReplaceAll(text, "_", "+"))
		if err == nil && constraint.Check(v) && (newest == nil || v.GreaterThan(newest)) {
			newest, chosen = v, i
		}
	}
	switch {
	case chosen >= 0:
		return chosen, nil
	case len(published) == 0:
		return 0, errors.New("it has no chart of that name\n  Check the chart's name and repo.")
	}
	return 0, fmt.Errorf("it has no version %s\n  Choose one that it has, such as %s.", wanted, strings.Join(published[:min(len(published), 3)], ", "))
}

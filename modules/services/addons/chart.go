package addons

import (
	"fmt"
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/supply/download"
	"github.com/kubekeel/kubekeel/runtime/artifact"
)

func (a addon) release() (_ action.Action, err error) {
	c := a.Sources.Chart
	r := kube.Release{API: a.api, Name: a.Name, Namespace: a.Namespace, Set: c.Values, Wait: c.Wait, Mends: true}
	if c.Repo != "" {
		r.Chart = a.stock.Source(artifact.RepoChart(c))
	} else if r.Chart, err = kube.LocalChart(filepath.Join(c.Path, c.Name)); err != nil {
		return nil, err
	}
	if c.ValuesFile == "" {
		return r, nil
	}
	source, name := action.LocalFile(c.ValuesFile), c.ValuesFile
	if artifact.IsURL(name) {
		source, name = a.stock.Source(artifact.URLFile(name)), download.Public(name)
	}
	values, err := source.ReadAll()
	if err != nil {
		return nil, err
	}
	var root yaml.Node
	if err := yaml.Unmarshal(values, &root); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	r.Values = [][]byte{values}
	return r, nil
}

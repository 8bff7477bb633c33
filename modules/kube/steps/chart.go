package steps

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipelinefile"
	"github.com/kubekeel/kubekeel/modules/kube"
)

// decodeChart yields a chart on the workstation, or else helm's arguments for
// one that the master finds by itself.
func decodeChart(c pipelinefile.Call) func(*pipelinefile.Scope) (action.Source, []string) {
	n := c.Need("chart")
	name := n.Text()
	if name != "" && !c.Get("repo").Exists() && !strings.Contains(name, "://") {
		source, err := localChart(n, name)
		// What is left is REPO/NAME, or a path on the master.
		inRepository := strings.Count(name, "/") == 1 && name[0] != '.' && path.Ext(name) != ".tgz"
		onMaster := errors.Is(err, fs.ErrNotExist) && (path.IsAbs(name) || strings.Contains(name, "{{") || inRepository)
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
	return kube.LocalChart(local)
}

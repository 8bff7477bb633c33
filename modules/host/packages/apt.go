package packages

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/internal/ospackage"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
)

type apt struct{ ospackage.Apt }

func (apt) extension() string              { return ".deb" }
func (apt) pick(debs, _ []string) []string { return debs }

func (apt) unheld(files []artifact.Item, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(wanted string) bool {
		name := wanted[:strings.IndexAny(wanted+"=", "=:")]
		return slices.ContainsFunc(files, func(file artifact.Item) bool {
			matched, _ := path.Match(name+"_*", path.Base(file.Name))
			return matched
		})
	})
}

var aptFolder = sh.Read(scripts, "apt-folder") + ospackage.AptInstall

func (apt) fromFolder(ctx context.Context, h *runtime.Host, folder string, _, names []string) error {
	return ospackage.Run(ctx, h, "apt-get install "+strings.Join(names, " "), aptFolder, append([]string{folder}, names...)...)
}

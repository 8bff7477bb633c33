package packages

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

type apt struct{}

func (apt) extension() string              { return ".deb" }
func (apt) pick(debs, _ []string) []string { return debs }

func (apt) absent(ctx context.Context, h *runtime.Host, names []string) ([]string, error) {
	out, err := h.Run(ctx, remote.Command{Args: []string{
		"dpkg-query", "--show", "--showformat", `${db:Status-Status}\t${Package}=${Version},${Package}:${Architecture},${Package},${Provides}\n`,
	}})
	var installed []string
	for line := range strings.Lines(string(out.Stdout)) {
		if list, found := strings.CutPrefix(line, "installed\t"); found {
			for provided := range strings.SplitSeq(list, ",") {
				name, _, _ := strings.Cut(strings.TrimSpace(provided), " ")
				installed = append(installed, name)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(names), func(pattern string) bool {
		return slices.ContainsFunc(installed, func(name string) bool {
			matched, _ := path.Match(pattern, name) // a version may end in *
			return matched
		})
	}), err
}

func (apt) unheld(files []artifact.Item, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(wanted string) bool {
		name := wanted[:strings.IndexAny(wanted+"=", "=:")]
		return slices.ContainsFunc(files, func(file artifact.Item) bool {
			matched, _ := path.Match(name+"_*", path.Base(file.Name))
			return matched
		})
	})
}

// aptInstall removes nothing, and keeps the host's own config files.
const aptInstall = `DEBIAN_FRONTEND=noninteractive apt-get -qy -o DPkg::Lock::Timeout="$LOCK_SECONDS" -o DPkg::Options::=--force-confold \
	--no-install-recommends --no-remove install "$@"`

func (apt) fromRepositories(ctx context.Context, h *runtime.Host, names []string) error {
	// One dead source need not stop an install that another can serve.
	return run(ctx, h, "apt-get install "+strings.Join(names, " "), "apt-get -qq update\n"+aptInstall, names...)
}

// aptFolder makes a repository of the folder, and shows apt that alone, with
// lists and caches of its own.
const aptFolder = `set -e
cd "$1"; shift
for file in *.deb; do
	dpkg-deb --field "$file" | sed '/^$/d'
	printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$file" "$(stat -c %s "$file")" "$(sha256sum <"$file" | cut -c-64)"
done >Packages
mkdir -p none lists/partial cache/archives/partial
echo "deb [trusted=yes] file:$PWD ./" >sources.list
own="-oDir::Etc::SourceList=$PWD/sources.list -oDir::Etc::SourceParts=$PWD/none -oDir::State::Lists=$PWD/lists -oDir::Cache=$PWD/cache -oAPT::Sandbox::User=root"
apt-get -qq $own update
set -- $own "$@"
` + aptInstall

func (apt) fromFolder(ctx context.Context, h *runtime.Host, folder string, _, names []string) error {
	return run(ctx, h, "apt-get install "+strings.Join(names, " "), aptFolder, append([]string{folder}, names...)...)
}

package artifact

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/config"
)

// The names made here are part of the format: a later kk must find the items
// that an earlier one exported.

// RepoChart returns the item for an add-on's chart that comes from a
// repository. With no version, or a range, it stands for the newest chart that
// fitted on the day of the export.
func RepoChart(c config.Chart) Item {
	version := cmp.Or(c.Version, "latest")
	if !wordPattern.MatchString(version) {
		version = "range-" + shortHash(version)
	}
	// Two repositories may each have a chart of the same name.
	source := shortHash(strings.TrimSuffix(c.Repo, "/") + "/" + c.Name)
	return Item{Kind: KindChart, Name: "addons/" + source + "/" + word(path.Base(c.Name)), Version: version}
}

// URLFile returns the item for an add-on's manifest or values file at a URL.
func URLFile(address string) Item {
	name := address
	if u, err := url.Parse(address); err == nil {
		u.User = nil // a new password is not a new file
		name, address = u.Path, u.String()
	}
	return Item{Kind: KindFile, Name: word(path.Base(name)), Version: shortHash(address)}
}

// OSPackage returns the item for a .deb or .rpm file. id and version are ID and
// VERSION_ID of os-release.
func OSPackage(id, version, arch, file string) Item {
	return Item{Kind: KindPackage, Name: id + "/" + word(file), Version: version, Arch: arch}
}

func shortHash(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }

var notWord = regexp.MustCompile(`^\W|^$|[^\w.+~-]`)

func word(text string) string { return notWord.ReplaceAllString(text, "_") }

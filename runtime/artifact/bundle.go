// Package artifact reads and writes the offline bundle of programs, charts and
// images, and says which of them a cluster needs. docs/artifact-format.md
// describes the format.
package artifact

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/config"
)

// Bundle is one or more open artifacts, seen as one. Its methods, and the
// readers that it hands out, may be used concurrently until Close.
type Bundle struct {
	paths    []string
	open     []*os.File
	volumes  []volume
	broken   []string
	versions map[config.Version]Versions
	files    map[Item]fileEntry
	images   map[Item]ImageSpec
	blobs    map[Blob]stored
}

// Open opens artifacts, reading only their indexes and tar headers. Where two
// list the same item, the later wins. An item's bytes may be in any of them.
func Open(paths ...string) (*Bundle, error) {
	if len(paths) == 0 {
		return nil, &Error{Cause: "none was given", Remedy: "Give the path of an artifact."}
	}
	b := &Bundle{
		paths:    slices.Clone(paths),
		versions: map[config.Version]Versions{},
		files:    map[Item]fileEntry{},
		images:   map[Item]ImageSpec{},
		blobs:    map[Blob]stored{},
	}
	for _, path := range paths {
		if bad := b.add(path); bad != nil {
			b.Close()
			return nil, bad.in(path)
		}
	}
	return b, nil
}

func (b *Bundle) add(path string) *Error {
	// Stat comes first because opening a named pipe would block.
	info, err := os.Stat(path)
	if err != nil {
		return unopenable(err)
	}
	if !info.Mode().IsRegular() {
		return &Error{Cause: "it is not a regular file", Remedy: "Give the .tar file itself; kk reads it in place, so a folder or pipe will not do."}
	}
	f, err := os.Open(path)
	if err != nil {
		return unopenable(err)
	}
	b.open = append(b.open, f)
	v, bad := scan(io.NewSectionReader(f, 0, info.Size()))
	if bad != nil {
		return bad
	}

	b.volumes = append(b.volumes, v)
	if v.broken != "" {
		b.broken = append(b.broken, path+" "+v.broken)
	}
	for _, set := range v.index.Versions {
		version, _ := config.ParseVersion(set.Kubernetes) // the index is valid
		b.versions[version] = set
	}
	for _, file := range v.index.Files {
		b.files[file.item()] = file
	}
	for _, image := range v.index.Images {
		b.images[image.item()] = image
	}
	for blob, offset := range v.offsets {
		b.blobs[blob] = stored{Blob: blob, file: f, offset: offset}
	}
	return nil
}

func unopenable(err error) *Error {
	cause := err
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		cause = pathErr.Err
	}
	return &Error{Cause: cause.Error(), Remedy: "Check the path and its permissions.", err: err}
}

// Close closes the artifacts.
func (b *Bundle) Close() error {
	var errs []error
	for _, f := range b.open {
		errs = append(errs, f.Close())
	}
	return errors.Join(errs...)
}

// Releases lists the Kubernetes releases in the bundle, oldest first.
func (b *Bundle) Releases() []config.Version {
	return slices.SortedFunc(maps.Keys(b.versions), config.Version.Compare)
}

// Versions returns the versions that go with a Kubernetes release, or with the
// newest one in the bundle if kubernetes is empty.
func (b *Bundle) Versions(kubernetes string) (Versions, error) {
	held := b.Releases()
	if len(held) == 0 {
		return Versions{}, &Error{Paths: b.paths, Cause: "it holds no Kubernetes release", Remedy: remedyMissing}
	}
	if kubernetes == "" {
		return b.versions[held[len(held)-1]], nil
	}
	if version, err := config.ParseVersion(kubernetes); err == nil && slices.Contains(held, version) {
		return b.versions[version], nil
	}
	names := make([]string, len(held))
	for i, version := range held {
		names[i] = version.String()
	}
	return Versions{}, &Error{
		Paths:  b.paths,
		Cause:  fmt.Sprintf("it holds Kubernetes %s, not %s", strings.Join(names, ", "), kubernetes),
		Remedy: fmt.Sprintf("Use an artifact made for %s or, for a new cluster, set kubernetes.version to one that it holds.", kubernetes),
	}
}

// Extras lists the images that the artifact's maker added for workloads. They go to every node.
func (b *Bundle) Extras(arch string) []Item {
	var items []Item
	for item, image := range b.images {
		if image.Extra && image.Arch == arch {
			item.Part = Addons
			items = append(items, item)
		}
	}
	slices.SortFunc(items, compareItems)
	return items
}

func compareItems(a, b Item) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Arch, b.Arch))
}

// locate finds an item's bytes, or says why it cannot.
func (b *Bundle) locate(item Item) (found []stored, problem string) {
	if file, ok := b.files[item.key()]; ok {
		return b.find([]Blob{file.Blob})
	}
	if image, ok := b.images[item.key()]; ok {
		return b.find(image.allBlobs())
	}
	return nil, "missing" + b.alternatives(item)
}

func (b *Bundle) find(blobs []Blob) (found []stored, problem string) {
	for _, blob := range blobs {
		s, ok := b.blobs[blob]
		if !ok {
			return nil, "listed, but its bytes are missing"
		}
		found = append(found, s)
	}
	return found, ""
}

// alternatives names the versions and architectures of item that the bundle does hold.
func (b *Bundle) alternatives(item Item) string {
	var held []string
	for _, other := range slices.AppendSeq(slices.Collect(maps.Keys(b.files)), maps.Keys(b.images)) {
		if other.Kind == item.Kind && repository(other.Name) == repository(item.Name) {
			held = append(held, strings.TrimPrefix(other.String(), string(other.Kind)+" "))
		}
	}
	if len(held) == 0 {
		return ""
	}
	slices.Sort(held)
	return "; it holds " + strings.Join(held, ", ")
}

// repository drops an image's tag and digest.
func repository(name string) string {
	name, _, _ = strings.Cut(name, "@")
	if i := strings.LastIndexByte(name, ':'); i > strings.LastIndexByte(name, '/') {
		return name[:i]
	}
	return name
}

// refuse reports items that are missing or, if altered is set, some that are damaged.
func (b *Bundle) refuse(altered bool, problems ...Problem) *Error {
	e := &Error{Paths: b.paths, Cause: "it lacks what is needed", Problems: problems, Remedy: remedyMissing}
	if altered || len(b.broken) > 0 {
		e.Cause = strings.Join(append([]string{"it is damaged"}, b.broken...), ": ")
		e.Remedy = remedyCopy
	}
	return e
}

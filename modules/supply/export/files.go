package export

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// fileJobs has one job for each download, however many programs come out of it.
func (x *export) fileJobs() []job {
	var jobs []job
	tarballs := map[source]map[string]artifact.Item{}
	for _, item := range x.Items {
		if item.Kind == artifact.KindImage {
			continue
		}
		at, chart, err := x.locate(item)
		s := source{url: at.URL, checksums: at.Checksums}
		if at.Member != "" {
			if tarballs[s] == nil {
				tarballs[s] = map[string]artifact.Item{}
				jobs = append(jobs, job{fileName(s.url), func(ctx context.Context) error { return x.addMembers(ctx, s, tarballs[s]) }})
			}
			tarballs[s][at.Member] = item
			continue
		}
		jobs = append(jobs, job{item.String(), func(ctx context.Context) error {
			var file fetched
			switch {
			case err != nil:
			case chart.Repo != "":
				file, err = x.fetchChart(ctx, chart)
			default:
				file, err = x.fetch(ctx, s)
			}
			if err != nil {
				return err
			}
			return x.addWhole(item, file)
		}})
	}
	return jobs
}

// locate returns an item's URL, or else the chart that it is.
func (x *export) locate(item artifact.Item) (Location, config.Chart, error) {
	for _, a := range x.Addons {
		if chart := a.Sources.Chart; chart.Repo != "" && artifact.RepoChart(chart) == item {
			return Location{}, chart, nil
		}
		for _, address := range artifact.AddonURLs(a) {
			if artifact.URLFile(address) == item {
				return Location{URL: address}, config.Chart{}, nil
			}
		}
	}
	at, err := Locate(item)
	if item.Kind == artifact.KindChart && item.Name == "metallb" {
		at.Repo = cmp.Or(x.Balancer.ChartRepo, at.Repo)
	}
	return at, config.Chart{Repo: at.Repo, Name: item.Name, Version: item.Version}, err
}

func (x *export) addWhole(item artifact.Item, file fetched) error {
	f, err := os.Open(file.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	if !x.ImagesOnly {
		if err := x.addFile(item, file.origin, f); err != nil {
			return err
		}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.files[item] = file.File
	return nil
}

func (x *export) addMembers(ctx context.Context, s source, members map[string]artifact.Item) error {
	file, err := x.fetch(ctx, s)
	if err != nil {
		return err
	}
	return unpack(file.Path, slices.Sorted(maps.Keys(members)), func(member string, content io.Reader) error {
		return x.addFile(members[member], file.origin, content)
	})
}

func (x *export) addFile(item artifact.Item, origin artifact.Origin, content io.Reader) error {
	r := bufio.NewReader(content)
	if item.Kind == artifact.KindProgram {
		header, _ := r.Peek(elfPrefix) // a short file fails the check
		if is := describeProgram(header); is != item.Arch {
			return fmt.Errorf("%s should be a Linux program for %s, and it is %s\n  Check what the mirror serves under this name.", item.Name, item.Arch, is)
		}
	}
	return x.builder.AddFileFrom(item, origin, r)
}

// unpack hands on the named regular files of a .tar.gz. No name in it becomes a path.
func unpack(tarball string, members []string, take func(member string, content io.Reader) error) error {
	f, err := os.Open(tarball)
	if err != nil {
		return err
	}
	defer f.Close()
	zr, err := gzip.NewReader(f)
	if err != nil {
		return err
	}
	for tr := tar.NewReader(zr); len(members) > 0; {
		header, err := tr.Next()
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("it lacks %s\n  Choose another version.", strings.Join(members, ", "))
		}
		if err != nil {
			return err
		}
		if i := slices.Index(members, path.Clean(header.Name)); i >= 0 && header.Typeflag == tar.TypeReg {
			if err := take(members[i], tr); err != nil {
				return err
			}
			members = slices.Delete(members, i, i+1)
		}
	}
	return nil
}

var machines = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}

// elfPrefix is the length of an ELF header up to and with its machine.
const elfPrefix = 20

// describeProgram returns a program's architecture, or what else it is.
func describeProgram(header []byte) string {
	if len(header) < elfPrefix || string(header[:len(elf.ELFMAG)]) != elf.ELFMAG {
		return "not a program"
	}
	machine := elf.Machine(binary.LittleEndian.Uint16(header[elfPrefix-2:]))
	for arch, known := range machines {
		if machine == known {
			return arch
		}
	}
	return machine.String()
}

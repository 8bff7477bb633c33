package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/modules/supply/export"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/mirror"
)

// The hosts' address is never dialled.
const siteCluster = `kind: Cluster
metadata: {name: site}
spec:
  hosts: [{name: node1, address: 203.0.113.11}]
  roleGroups: {control-plane: [node1], etcd: [node1], worker: [node1]}
  etcd: {type: kubeadm}
  network: {plugin: bridge}
`

// exportSite is a workstation and a mirror that has all that siteCluster needs.
type exportSite struct {
	*mirror.Mirror
	t       *testing.T
	dir     string
	cluster string
}

func newExportSite(t *testing.T, arches ...string) *exportSite {
	t.Parallel()
	s := &exportSite{Mirror: mirror.Start(t), t: t, dir: t.TempDir()}
	s.cluster = s.file("cluster.yaml", siteCluster)
	c, err := config.Load(s.cluster, config.Options{})
	expect.NoError(t, err)
	s.publish(export.Wish{Cluster: c, Arches: arches})
	return s
}

func (s *exportSite) publish(w export.Wish) {
	p, err := w.Plan(func(string) {})
	expect.NoError(s.t, err)
	s.PublishSamples(s.t, p.Items)
}

func (s *exportSite) path(name string) string { return filepath.Join(s.dir, name) }

func (s *exportSite) file(name, text string) string {
	expect.NoError(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	expect.NoError(s.t, os.WriteFile(s.path(name), []byte(text), 0o600))
	return s.path(name)
}

func (s *exportSite) read(path string) string {
	data, err := os.ReadFile(path)
	expect.NoError(s.t, err)
	return string(data)
}

// kk runs a command, demands its exit code, and returns stdout and stderr.
func (s *exportSite) kk(exit int, args ...string) (stdout, both string) {
	s.t.Helper()
	var out, errs bytes.Buffer
	a := &app{stdout: &out, stderr: &errs}
	if got := a.main(s.t.Context(), append([]string{"--workdir", s.path("work")}, args...)); got != exit {
		s.t.Fatalf("kk %s exited %d, want %d\n%s%s", strings.Join(args, " "), got, exit, &out, &errs)
	}
	return out.String(), out.String() + errs.String()
}

func (s *exportSite) says(exit int, args []string, parts ...string) {
	s.t.Helper()
	_, said := s.kk(exit, args...)
	expect.Contains(s.t, said, parts...)
}

// exportArgs always point at the mirror. They name siteCluster unless the flags name a file.
func (s *exportSite) exportArgs(name string, flags ...string) []string {
	if !slices.Contains(flags, "-f") && !slices.Contains(flags, "-m") {
		flags = append(flags, "-f", s.cluster)
	}
	return slices.Concat([]string{"artifact", "export", "-o", s.path(name)}, s.Flags(), flags)
}

func (s *exportSite) export(name string, flags ...string) string {
	s.t.Helper()
	s.kk(0, s.exportArgs(name, flags...)...)
	return s.path(name)
}

// contents returns what inspect says, by the items' descriptions.
func (s *exportSite) contents(path string) map[string]listedItem {
	stdout, _ := s.kk(0, "artifact", "inspect", "--json", "-a", path)
	var l listing
	expect.NoError(s.t, json.Unmarshal([]byte(stdout), &l))
	items := map[string]listedItem{}
	for _, i := range l.Items {
		items[artifact.Item{Kind: i.Kind, Name: i.Name, Version: i.Version, Arch: i.Arch}.String()] = i
	}
	return items
}

func verifyArgs(path string, flags ...string) []string {
	return append([]string{"artifact", "verify", "-a", path}, flags...)
}

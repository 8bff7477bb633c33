package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
)

const (
	oldManifest = `apiVersion: kubekey.kubesphere.io/v1alpha2
kind: Manifest
metadata: {name: old}
spec:
  kubernetesDistributions: [{version: v1.33.4}]
  components: {cni: {version: v0.9.1}, etcd: {version: v3.4.13}}
`
	pipelineHead = "apiVersion: kubekeel/v1\nkind: Pipeline\nmetadata: {name: p}\nspec:\n  modules:\n  - name: m\n    tasks:\n"
)

// newDesk is a workstation without a mirror.
func newDesk(t *testing.T) *exportSite {
	t.Parallel()
	return &exportSite{t: t, dir: t.TempDir()}
}

func (s *exportSite) validateArgs(text string, flags ...string) []string {
	return append([]string{"validate", "-f", s.file("f.yaml", text)}, flags...)
}

func TestValidateChecksAManifest(t *testing.T) {
	s := newDesk(t)
	s.says(0, s.validateArgs(oldManifest), "Manifest old is valid. It bundles Kubernetes v1.33.4 for amd64.", "cni.version is v0.9.1", "etcd.version is v3.4.13")
	s.says(2, s.validateArgs(oldManifest, "--strict"), "kk needs v1.0.0 or later")
	s.says(2, s.validateArgs(oldManifest+"  arches: [mips]\n"), "f.yaml:7: spec.arches")
	s.says(2, s.validateArgs(oldManifest, "--set", "a=b"), "are for a Pipeline file")

	withSecret := oldManifest + "  registry: {auths: {r.test: {username: me, password: '${env:KK_TEST_UNSET}'}}}\n"
	s.says(2, s.validateArgs(withSecret), "KK_TEST_UNSET is not set")
	s.kk(0, s.validateArgs(withSecret, "--skip-secrets")...)
}

func TestValidateChecksAPipeline(t *testing.T) {
	s := newDesk(t)
	for _, name := range []string{"survey.yaml", "users.yaml", "web/pipeline.yaml", "app/pipeline.yaml"} {
		s.says(0, []string{"validate", "--strict", "-f", example(t, name)}, "is valid")
	}

	s.file("peers.tmpl", "{{ range .Roles.cache }}{{ .Name }}{{ end }}")
	ownRoles := pipelineHead + "    - {name: a, hosts: 'db, master, k8s, Node7', template: {src: peers.tmpl, dest: /peers}}\n"
	s.says(0, s.validateArgs(ownRoles), "Pipeline p is valid", "--cluster")
	s.says(2, s.validateArgs(ownRoles, "--cluster", s.file("hosts.yaml", siteCluster)), `no role or host "db"`, ".Roles.cache does not exist")

	_, said := s.kk(2, s.validateArgs(ownRoles+"    - {name: b, comand: id}\n")...)
	expect.Contains(t, said, "f.yaml:9:", "did you mean command?")
	expect.Lacks(t, said, "role")

	needsPort := pipelineHead + "    - {name: a, hosts: worker, template: {content: '{{ .Vars.port }}', dest: /port}}\n"
	s.says(2, s.validateArgs(needsPort), "with --set")
	s.says(0, s.validateArgs(needsPort, "--set", "port=80", "--cluster", s.path("hosts.yaml")), "node1")
}

func TestValidatePrintsOneShapeOfJSON(t *testing.T) {
	s := newDesk(t)
	pipeline := pipelineHead + "    - {name: a, command: id}\n"
	for text, kind := range map[string]string{siteCluster: "Cluster", oldManifest: "Manifest", pipeline: "Pipeline", oldManifest + "---\n" + siteCluster: "Cluster"} {
		stdout, _ := s.kk(0, s.validateArgs(text, "--json")...)
		var fields map[string]json.RawMessage
		expect.NoError(t, json.Unmarshal([]byte(stdout), &fields))
		expect.Equal(t, fmt.Sprint(slices.Sorted(maps.Keys(fields))), "[endpoint hosts kind kubernetesVersion name warnings]")
		expect.Equal(t, string(fields["kind"]), `"`+kind+`"`)
		expect.Lacks(t, stdout, "null")
	}
}

func TestEveryCommandNamesAForeignFile(t *testing.T) {
	s := newDesk(t)
	hosts := s.file("hosts.yaml", siteCluster)
	for text, want := range map[string]string{
		"apiVersion: kubekey.kubesphere.io/v1\nkind: Config\nspec: {}\n":    "found Config, a file of KubeKey v4",
		"apiVersion: kubekey.kubesphere.io/v1\nkind: Inventory\nspec: {}\n": "found Inventory, a file of KubeKey v4",
		"apiVersion: v1\nkind: Config\nclusters: []\n":                      "a kubeconfig",
	} {
		for _, command := range [][]string{{"validate", "-f"}, {"create", "cluster", "-f"}, {"artifact", "export", "--dry-run", "-m"}, {"run", "--check", "-f", hosts}} {
			s.says(2, append(command, s.file("f.yaml", text)), want)
		}
	}
	s.says(2, s.validateArgs("kind: Pod\n"), "found Pod", "kind: Cluster, Manifest or Pipeline")
}

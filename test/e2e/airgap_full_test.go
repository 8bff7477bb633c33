//go:build e2e && e2efull

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

// TestAirGapWithoutArtifact has only the workstation download, and only once.
func TestAirGapWithoutArtifact(t *testing.T) {
	m, l := startUpstream(t), harness.Up(t, 2)
	connectUpstream(t, m)
	create := func(file string) []string { return append([]string{"create", "cluster", "-f", file}, m.Flags()...) }

	before := l.Disk(t, "node1")
	kubelet := m.Get(upstreamKubelet)
	m.Put(upstreamKubelet, nil)
	l.TryKK(t, create(l.Config(t, "", "--nodes", "1"))...).Expect(t, 1, upstreamKubelet[len("https://"):], "404")
	expect.Equal(t, action.Diff("node1", before+"\n", l.Disk(t, "node1")+"\n"), "")
	m.Put(upstreamKubelet, kubelet)

	l.KK(t, create(l.Config(t, "", "--nodes", "1"))...)
	downloads, both := len(m.Requests("")), l.Config(t, "")
	l.KK(t, create(both)...)
	expect.NoError(t, l.Ready("node1", "node2"))
	l.KK(t, create(both)...).Unchanged(t)
	expect.Equal(t, len(m.Requests("")), downloads)
}

// TestAirGapRegistryFaults has a node fail to pull in each way, from a registry that is filled without -a.
func TestAirGapRegistryFaults(t *testing.T) {
	m, l := startUpstream(t), harness.Up(t, 3)
	connectUpstream(t, m)
	good := l.Config(t, airGapSpec+registrySpec(ownRegistry, registryPassword))
	kk := func(command, file string) harness.Run {
		return l.TryKK(t, slices.Concat(strings.Fields(command), []string{"-f", file}, m.Flags())...)
	}
	const pullOnly = "create cluster --skip-push-images"

	l.TryKK(t, "artifact", "import", "-a", harness.Artifact(t)).Expect(t, 0)
	before := l.Disk(t, "node1")
	kk("create cluster", good).Expect(t, 1, "cannot connect to "+ownRegistry, "kk init registry")
	expect.Equal(t, action.Diff("node1", before+"\n", l.Disk(t, "node1")+"\n"), "")

	kk("init registry", good).Expect(t, 0)
	kk(pullOnly, good).Expect(t, 1, "node1", ownRegistry+" does not have the image")
	kk(pullOnly, l.Config(t, airGapSpec+registrySpec(ownRegistry, "wrong"))).Expect(t, 1, "node1", ownRegistry+" refused the login")
	byAddress := harness.Address("node3") + ":5000"
	kk(pullOnly, l.Config(t, airGapSpec+registrySpec(byAddress, registryPassword))).Expect(t, 1, "node1", "TLS with "+byAddress+" failed")
	kk(pullOnly, l.Config(t, registrySpec("unknown.lab.test", registryPassword), "--nodes", "2")).Expect(t, 1, "node1", "DNS does not find unknown.lab.test")

	kk("create cluster", good).Expect(t, 0, "push "+ownRegistry+"/pause:")
	expect.NoError(t, l.Ready("node1", "node2"))

	l.KK(t, "delete", "cluster", "--all", "-f", good).Expect(t, 0, "images stay in /mnt/registry")
	expect.Equal(t, l.SSH(t, "node3", "pgrep -x registry; find /etc /opt -path '*kubekeel*' -type f; ls /mnt/registry"), "docker")
}

// TestAirGapDemo runs the demo as a user without micromamba would, with the mirror for the internet.
func TestAirGapDemo(t *testing.T) {
	m, l := startUpstream(t), harness.Up(t, 1)
	harness.Binary(t)
	t.Setenv("PATH", pathWithout(t, "micromamba"))
	t.Setenv("KK_MIRROR", m.URL)
	t.Setenv("KK_IMAGE_MIRROR", m.Registry.Host)
	t.Setenv("SSL_CERT_FILE", m.CAFile)
	t.Setenv("KK_CACHE", t.TempDir())

	path := l.Do(t, "artifact")
	t.Cleanup(func() { _ = os.RemoveAll(filepath.Dir(path)) })
	expect.Equal(t, len(m.Requests(upstreamKubelet)), 1)

	demo := exec.Command(filepath.Join(harness.Root(), "test/lab/demo"))
	demo.Env = harness.Command().Env
	out, err := demo.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	expect.Contains(t, string(out), "Hello from hello-")
	expect.Contains(t, l.Kubectl(t, "get", "pods", "-n", "kube-system", "-o", "yaml"), exportPlan(t, config.DefaultKubernetesVersion).Versions[0].NodeCacheImage())
}

// pathWithout returns a PATH that leads to all programs but one.
func pathWithout(t *testing.T, program string) string {
	folders := filepath.SplitList(os.Getenv("PATH"))
	for i, folder := range folders {
		if _, err := os.Stat(filepath.Join(folder, program)); err != nil {
			continue
		}
		entries, err := os.ReadDir(folder)
		expect.NoError(t, err)
		folders[i] = t.TempDir()
		for _, entry := range entries {
			if entry.Name() != program {
				expect.NoError(t, os.Symlink(filepath.Join(folder, entry.Name()), filepath.Join(folders[i], entry.Name())))
			}
		}
	}
	return strings.Join(folders, ":")
}

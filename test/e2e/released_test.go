//go:build e2efull

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

// TestAClusterOfTheRelease gives today's kk what the released one has left.
func TestAClusterOfTheRelease(t *testing.T) {
	l := harness.Up(t, 3)
	const balancer = "loadBalancer: {addresses: [10.77.0.100/32]}"
	small := l.Config(t, roles("kubekey", "node1", "node1", "node2")+balancer, "--nodes", "2")
	file := l.Config(t, roles("kubekey", "node1", "node1", "node2, node3")+balancer)
	with := func(args ...string) []string { return append(args, "-a", harness.Artifact(t, older)) }
	saved := filepath.Join(t.TempDir(), "backup")

	stage(t, "the released kk builds it and takes a backup", func(t *testing.T) {
		l.Program = harness.Released(t)
		defer func() { l.Program = "" }()
		l.KK(t, with("create", "cluster", "-f", small)...)
		l.Kubectl(t, "create", "secret", "generic", "before", "--from-literal=word=kept")
		l.KK(t, "etcd", "backup", "-f", small, "-o", saved)
		if os.Getenv("UPDATE_RELEASED") != "" {
			saveSamples(t, l)
		}
	})

	stage(t, "a new default is a change that a dry run shows", func(t *testing.T) {
		isHealthy(t, l, small, 1)
		create := with("create", "cluster", "-f", small)
		l.KK(t, append(create, "--dry-run")...).Expect(t, 0, "nodefs.available", "LimitNOFILE", "nodePortAddresses", "stops updating Services")
		l.KK(t, create...)
		l.KK(t, create...).Unchanged(t)
		expect.Contains(t, l.Kubectl(t, "get", "-n", "kube-system", "configmap/kube-proxy", "-o", "yaml"), "mode: nftables")
	})

	stage(t, "it grows and is upgraded", func(t *testing.T) {
		l.KK(t, with("add", "nodes", "-f", file)...)
		l.KK(t, upgradeTo(t, file, newer)...)
		isUpgraded(t, l, file, 1)
		serves(t, l, "node1", "node2", "node3")
	})

	stage(t, "the old backup is restored", func(t *testing.T) {
		l.KK(t, "delete", "cluster", "-f", file)
		l.KK(t, with("etcd", "restore", "-f", file, saved)...)
		expect.Equal(t, l.Kubectl(t, "get", "secret", "before", "-o", "jsonpath={.data.word}"), "a2VwdA==")
		isHealthy(t, l, file, 1)
		serves(t, l, "node1", "node2", "node3")
	})
}

// saveSamples keeps what the released kk has stored, for the unit tests that must open it.
func saveSamples(t *testing.T, l *harness.Lab) {
	save := func(name string, content []byte, err error) {
		expect.NoError(t, err)
		path := filepath.Join(harness.Root(), name)
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		expect.NoError(t, os.WriteFile(path, content, 0o644))
	}
	record, err := harness.Command("ssh", "node1", "tar -czC /var/lib kubekeel").Output()
	save("modules/survey/testdata/format1/record.tar.gz", record, err)
	maps, err := l.TryKubectl("get", "-n", "kube-system", "configmap", "kubeadm-config", "kubekeel", "-o", "json")
	save("modules/survey/testdata/format1/configmaps.json", []byte(maps+"\n"), err)
	for _, name := range []string{"format", "known_hosts"} {
		content, err := os.ReadFile(filepath.Join(l.WorkDir, name))
		save("cmd/kk/testdata/format1/"+name, content, err)
	}
}

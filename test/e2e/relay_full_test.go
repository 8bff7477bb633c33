//go:build e2efull

package e2e

import (
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

func TestNewNodesRelayToEachOther(t *testing.T) {
	l := harness.Up(t, 3)
	l.Create(t, l.Config(t, roles("kubekey", "node1", "node1", "node1"), "--nodes", "1"))
	file := l.Config(t, roles("kubekey", "node1", "node1", "node1, node2, node3")+"distribution: relay")

	stage(t, "the running node serves nothing", func(t *testing.T) {
		added := l.KK(t, addNodes(t, file)...)
		added.Expect(t, 0, "node2 serves programs and images")
		expect.Lacks(t, added.Stdout, "gets none from")
		serves(t, l, l.Hosts()...)
	})
	stage(t, "a load that is killed goes on", func(t *testing.T) {
		saved := filepath.Join(t.TempDir(), "saved.tar")
		expect.NoError(t, tarball.WriteToFile(saved, name.MustParseReference("site.test/app:1"), layered(t)))
		load := []string{"artifact", "images", "load", "-f", file, "-a", saved}
		l.SSH(t, "node3", "pkill -STOP -x containerd")
		l.Interrupt(t, load, "node2", "ctr -n k8s.io images ls -q | grep -q site.test/app", func() {})
		l.SSH(t, "node3", "pkill -CONT -x containerd")
		l.KK(t, load...)
		expect.Contains(t, pinned(t, l, "node3"), "site.test/app:1")
		l.KK(t, load...).Unchanged(t)
	})
}

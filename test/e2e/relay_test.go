//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

const relayTraces = "ss -Hltn sport = :10270; ls -d /var/lib/.kubekeel-relay* /usr/local/bin/.kubekeel-relay* /run/kubekeel-relay 2>/dev/null; true"

// megabytesFromWorkstation reads a counter that the host has from the start.
func megabytesFromWorkstation(t *testing.T, l *harness.Lab, node string) (bytes int) {
	_, count, _ := strings.Cut(l.SSH(t, node, "nft list counter ip test sent"), "bytes")
	_, err := fmt.Sscan(count, &bytes)
	expect.NoError(t, err)
	return bytes >> 20
}

func TestRelay(t *testing.T) {
	l := harness.Up(t, 3)
	for _, node := range l.Hosts() {
		l.SSH(t, node, `nft 'add table ip test; add counter ip test sent; add chain ip test in { type filter hook input priority 0; }; add rule ip test in ip saddr 10.77.0.1 counter name sent'`)
	}
	l.SSH(t, "node1", "nft add rule ip test in ip saddr 10.77.0.13 tcp dport 10270 reject")
	file := l.Config(t, "distribution: relay\nkubernetes: {nodelocaldns: false}")
	create := []string{"create", "cluster", "-f", file, "-a", harness.Artifact(t)}

	stage(t, "it admits only its run, and is gone after a kill", func(t *testing.T) {
		l.Interrupt(t, create, "node1", "ss -Hltn sport = :10270 | grep -q .", func() {
			expect.Contains(t, l.SSH(t, "node1", "ss -Hltn sport = :10270; ps -o user= -C .kubekeel-relay"), "10.77.0.11:10270", "nobody")
			said, _ := l.TryExec("curl", "-si", "http://10.77.0.11:10270/v2/")
			expect.Contains(t, said, "401 Unauthorized")
		})
		harness.Eventually(t, "the relay to go", func() error {
			if left := l.SSH(t, "node1", relayTraces); left != "" {
				return fmt.Errorf("left: %s", left)
			}
			return nil
		})
	})
	stage(t, "one worker gets all from node1, and one behind a firewall from the workstation", func(t *testing.T) {
		created := l.KK(t, create...)
		created.Expect(t, 0, "node1 serves programs and images at 10.77.0.11:10270", "since it gets none from node1", "is a firewall in the way?")
		expect.NoError(t, l.Ready("node1", "node2", "node3"))
		expect.Equal(t, megabytesFromWorkstation(t, l, "node2") < 10, true)
		expect.Equal(t, megabytesFromWorkstation(t, l, "node3") > 100, true)
		expect.Equal(t, l.SSH(t, "node1", relayTraces), "")
		l.KK(t, create...).Unchanged(t)
	})
	stage(t, "images are loaded through it, and without it if it dies", func(t *testing.T) {
		l.SSH(t, "node1", "nft flush chain ip test in")
		load := func(tag string, more ...string) harness.Run {
			layer, err := random.Layer(16<<20, types.DockerLayer)
			expect.NoError(t, err)
			saved := filepath.Join(t.TempDir(), "saved.tar")
			expect.NoError(t, tarball.WriteToFile(saved, name.MustParseReference("site.test/app").Context().Tag(tag), layered(t, layer)))
			run := l.KK(t, append([]string{"artifact", "images", "load", "-f", file, "-a", saved}, more...)...)
			expect.Contains(t, pinned(t, l, "node3"), "site.test/app:"+tag)
			return run
		}
		before := megabytesFromWorkstation(t, l, "node3")
		load("1", "-a", harness.Artifact(t))
		expect.Equal(t, megabytesFromWorkstation(t, l, "node3")-before < 8, true)
		load("2").Expect(t, 0, "the artifact lacks the registry")
		l.SSH(t, "node1", `systemd-run -q sh -c 'until ss -Hltn sport = :10270 | grep -q .; do sleep 0.01; done; pkill -KILL -x .kubekeel-relay'`)
		load("3", "-a", harness.Artifact(t)).Expect(t, 0, "since it gets none from node1")
		expect.Equal(t, l.SSH(t, "node1", relayTraces), "")
	})
}

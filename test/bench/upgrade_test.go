//go:build bench

package bench

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/test/harness"
)

// upgrade builds a cluster with a kk, and times its upgrade by one minor while a client writes.
func upgrade(t *testing.T, l *harness.Lab, program string) (took, gap time.Duration) {
	reboot(t, l)
	l.Program = program
	file := l.Config(t, "kubernetes: {proxyMode: iptables}")
	l.KK(t, "create", "cluster", "-f", file, "-a", harness.Artifact(t, "v1.33"))
	l.Apply(t, fmt.Sprintf(harness.TwoReplicas, 1))
	l.Kubectl(t, "rollout", "status", "deployment/web", "--timeout=2m")
	args := []string{"upgrade", "-f", file, "-a", harness.Artifact(t, "v1.34")}

	stop := harness.Watch(t, func() error {
		return l.AnyAPIServer("POST", "/api/v1/namespaces/default/configmaps", `{"metadata":{"generateName":"write-"}}`, "node1")
	})
	start := time.Now()
	l.KK(t, args...)
	took = time.Since(start)
	writes := stop()
	t.Logf("%s: %.0f s; writes: %s", filepath.Base(program), took.Seconds(), writes)
	return took, writes.Longest
}

func TestUpgrade(t *testing.T) {
	l := harness.Up(t, 3)
	took, gap := upgrade(t, l, harness.Binary(t))
	releasedTook, releasedGap := upgrade(t, l, harness.Released(t))
	atMost(t, "an upgrade over the released kk's", took.Seconds()/releasedTook.Seconds(), 0.6)
	atMost(t, "its gap in writes over the released kk's", gap.Seconds()/releasedGap.Seconds(), 0.5)
}

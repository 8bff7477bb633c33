//go:build e2efull

package e2e

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/test/harness"
)

// shutDownQuickly is for the lab's pause, which ignores SIGTERM and would hold each shutdown up.
func shutDownQuickly(t *testing.T, l *harness.Lab) {
	for _, node := range l.Hosts() {
		l.SSH(t, node, "echo DefaultTimeoutStopSec=5s >>/etc/systemd/system.conf && systemctl daemon-reexec")
	}
}

func bootIDs(t *testing.T, l *harness.Lab) (all []string) {
	for _, node := range l.Hosts() {
		all = append(all, l.SSH(t, node, "cat /proc/sys/kernel/random/boot_id"))
	}
	return all
}

// powerOn starts the hosts again as they go down, since in namespaces a reboot only powers off.
// It begins once that many are down together.
func powerOn(l *harness.Lab, together int, nodes ...string) (stop func()) {
	answers := func(node string) bool {
		_, err := l.TrySSH(node, "true")
		return err == nil
	}
	stopped := make(chan struct{})
	var done sync.WaitGroup
	done.Go(func() {
		for begun := false; ; {
			select {
			case <-stopped:
				return
			case <-time.After(3 * time.Second):
			}
			down := slices.DeleteFunc(slices.Clone(nodes), answers)
			if begun = begun || len(down) >= together; begun {
				for _, node := range down {
					tryToStart(node)
				}
			}
		}
	})
	return func() {
		close(stopped)
		done.Wait()
	}
}

// tryToStart gives up on a host that is still on its way down, for whose SSH the lab would wait.
func tryToStart(node string) {
	start := harness.Command("start", node)
	if start.Start() == nil {
		limit := time.AfterFunc(8*time.Second, func() { _ = start.Process.Kill() })
		_ = start.Wait()
		limit.Stop()
	}
}

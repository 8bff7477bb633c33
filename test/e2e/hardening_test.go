//go:build e2e

package e2e

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

func TestPipelineHardensAndReboots(t *testing.T) {
	l := harness.Up(t, 2)
	hosts := l.Config(t, "roleVars: {worker: {ssh: {MaxAuthTries: 4}}}")
	harden := []string{"run", "-f", hosts, examplePipeline("hardening"), "--vars", filepath.Join(harness.Root(), "examples/hardening/site.yaml")}
	l.SSH(t, "node2", "useradd --system --shell /bin/sh service; touch /root/.rhosts")

	bare := l.Disk(t, "node1")
	l.KK(t, append(harden, "--dry-run")...).Expect(t, 0, "+PasswordAuthentication no", "/root/.rhosts: remove")
	l.KK(t, append(harden, "--hosts", "worker")...)
	expect.Equal(t, l.Disk(t, "node1"), bare)
	expect.Contains(t, l.SSH(t, "node2", "sshd -T; sysctl net.ipv4.conf.all.send_redirects; getent passwd service; grep ^UMASK /etc/login.defs; stat -c %a /usr/bin/chsh"),
		"passwordauthentication no", "maxauthtries 4", "clientaliveinterval 600", "send_redirects = 0", "/usr/sbin/nologin", "UMASK 027\n755")
	l.TryKK(t, append(harden, "--set", "ssh.Ciphers=rot13")...).Expect(t, 1, "00-hardening.conf is not valid", "Bad SSH2 cipher spec")
	l.KK(t, harden...)
	l.KK(t, harden...).Unchanged(t)

	// A lab host's reboot only powers it off.
	ctx, stop := context.WithCancel(t.Context())
	powered := make(chan struct{})
	go func() {
		defer close(powered)
		for ; ctx.Err() == nil; time.Sleep(time.Second) {
			if _, err := l.TrySSH("node2", "true"); err != nil {
				_ = harness.Command("start", "node2").Run() // the next turn tries again
			}
		}
	}()
	l.SSH(t, "node2", "touch /run/before")
	l.KK(t, "run", "-f", hosts, pipelineFile(t, l, `
    - {name: reboot, hosts: node2, reboot: {timeout: 3m}}
    - {name: after, hosts: node2, command: test ! -e /run/before}`))
	stop()
	<-powered
}

package etcd

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Explain says, in indented lines, what may keep h's member from being healthy:
// each member's status, the ports, clocks and certificate, and the end of its log.
func (e Store) Explain(ctx context.Context, h *runtime.Host) string {
	if !e.want.ManagesEtcd() {
		return "  Check that " + h.Name + " reaches etcd.external.endpoints, and that etcd accepts the certificate in the file."
	}
	var b strings.Builder
	members, _, err := e.Read(ctx, h.Runtime())
	if err != nil {
		fmt.Fprintf(&b, "  members: %s\n", strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	for _, m := range members {
		if m.Problem == "" {
			m.Problem = "healthy"
		}
		fmt.Fprintf(&b, "  member %s: %s\n", m, m.Problem)
	}
	own := clockOffset(ctx, h)
	for _, peer := range h.Runtime().Role(e.want.EtcdKind().Role()) {
		if peer == h || peer.Conn() == nil {
			continue
		}
		fmt.Fprintf(&b, "  port: %s\n  port: %s\n", port(ctx, h, peer, e.want.Etcd.PeerPort), port(ctx, peer, h, e.want.Etcd.PeerPort))
		fmt.Fprintf(&b, "  clock: %s differs from %s by %s\n", h.Name, peer.Name, (own - clockOffset(ctx, peer)).Abs().Round(time.Second))
	}
	file := e.want.EtcdKind().Files(h.Host).PeerCertificate
	if texts, err := cluster.ReadFiles(ctx, h, file); err == nil {
		fmt.Fprintf(&b, "  certificate: %s %s\n", file, judgeCertificate(texts[0], h.InternalAddress.String(), time.Now().Add(own)))
	}
	return strings.TrimRight(b.String()+journal(ctx, e.want.Spec, h), "\n")
}

func port(ctx context.Context, from, to *runtime.Host, number int) string {
	out, err := from.Conn().Run(ctx, remote.Command{Args: []string{
		"timeout", deadline.Seconds(ctx, 3*time.Second), "bash", "-c", `: <"/dev/tcp/$0/$1"`, to.InternalAddress.String(), strconv.Itoa(number),
	}})
	verb := "reaches"
	if err != nil || out.ExitCode != 0 {
		verb = "cannot reach"
	}
	return fmt.Sprintf("%s %s %s on %s:%d", from.Name, verb, to.Name, to.InternalAddress, number)
}

// clockOffset returns how far h's clock is ahead of the workstation's.
func clockOffset(ctx context.Context, h *runtime.Host) time.Duration {
	out, _ := h.Conn().Run(ctx, remote.Command{Args: []string{"date", "+%s%N"}})
	nanoseconds, err := strconv.ParseInt(strings.TrimSpace(string(out.Stdout)), 10, 64)
	if err != nil {
		return 0
	}
	return time.Until(time.Unix(0, nanoseconds))
}

func judgeCertificate(text []byte, address string, now time.Time) string {
	switch cert := pki.First(text); {
	case cert == nil:
		return "is missing, or cannot be read"
	case now.Before(cert.NotBefore):
		return "is not valid until " + cert.NotBefore.Format(time.RFC3339) + ", by this host's clock"
	case now.After(cert.NotAfter):
		return "expired on " + cert.NotAfter.Format(time.DateOnly) + "; run kk certs renew"
	case cert.VerifyHostname(address) != nil:
		return "does not name " + address
	}
	return "names " + address + " and is valid"
}

func journal(ctx context.Context, spec cluster.Spec, h *runtime.Host) string {
	source := `journalctl -qn 10 -o cat -u etcd`
	if spec.EtcdKind().AsPods() {
		source = `tail -n 10 "$(ls -t /var/log/pods/kube-system_etcd-*/etcd/*.log | head -n 1)"`
	}
	out, _ := h.Conn().Run(ctx, remote.Command{Script: source + ` | cut -c1-400 | sed 's/^/  etcd: /'`})
	return string(out.Stdout)
}

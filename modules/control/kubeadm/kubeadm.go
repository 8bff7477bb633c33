// Package kubeadm runs the parts of kubeadm's upgrade that kk does not do itself,
// and holds what every run of kubeadm shares.
package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/lastwords"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/health/process"
	"github.com/kubekeel/kubekeel/modules/health/vitals"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Timeouts returns kubeadm's own deadlines, scaled, as a key for the top of one of
// its configs. They are no setting of the cluster's, so they stay out of the stored files.
func Timeouts(ctx context.Context) string {
	text := "timeouts:\n"
	for _, t := range []struct {
		name    string
		minutes time.Duration
	}{
		{"controlPlaneComponentHealthCheck", 4}, {"kubeletHealthCheck", 4}, {"kubernetesAPICall", 1},
		{"etcdAPICall", 2}, {"tlsBootstrap", 5}, {"discovery", 5},
	} {
		text += "  " + t.name + ": " + deadline.Seconds(ctx, t.minutes*time.Minute) + "\n"
	}
	return text
}

var (
	upgradeScript = sh.Read(scripts, "upgrade")
	flushScript   = sh.Read(scripts, "flush")
)

// WithFlush returns a script in which flush_kubeadm does what [Flush] does.
func WithFlush(script string) string { return sh.Flush + flushScript + script }

// Flush makes what kubeadm has written outlive a power cut.
func Flush(ctx context.Context, h *runtime.Host) error {
	_, err := h.Run(ctx, remote.Command{Script: WithFlush("flush_kubeadm")})
	return err
}

// firstWithPhases is the first minor whose upgrade apply can leave a phase out,
// and whose add-ons are a phase of their own.
const firstWithPhases = 32

// ownPhases lists the phases whose work is kk's. It checks the hosts itself; it
// replaces the static pods in a way that a power cut cannot tear; and it owns DNS.
// Whatever other phase a release has, kubeadm runs.
func ownPhases(to config.Version) string {
	if to.Minor() < firstWithPhases {
		return "preflight,control-plane"
	}
	return "preflight,control-plane,addon"
}

// UpgradeCluster brings kubeadm's objects to a release. It runs once, on a control plane.
func UpgradeCluster(to config.Version) action.Action {
	return action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
		// Such a release is reached only from its own minor, which has the same objects.
		if to.Minor() < firstWithPhases {
			return action.Plan{}, nil
		}
		// The kubelet's files are the work of [UpgradeNode].
		return upgrade(h, "apply", to.String(), "--skip-phases="+ownPhases(to)+",kubelet-config"), nil
	})
}

// UpgradeNode brings a node's own files to a release, the kubelet's among them.
func UpgradeNode(to config.Version) action.Action {
	return action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
		return upgrade(h, "node", "--skip-phases="+ownPhases(to)), nil
	})
}

func upgrade(h *runtime.Host, args ...string) action.Plan {
	command := "kubeadm upgrade " + remote.Quote(args...)
	return action.Change("$ "+command+"\n", func(ctx context.Context) error {
		settings := "apiVersion: kubeadm.k8s.io/v1beta4\nkind: UpgradeConfiguration\n" + Timeouts(ctx)
		_, err := h.Run(ctx, remote.Command{Script: upgradeScript, Args: args, Stdin: strings.NewReader(settings)})
		if exit, ok := errors.AsType[*runtime.ExitError](err); ok {
			exit.Command = command
		}
		return errors.Join(err, Flush(ctx, h))
	})
}

// Watched runs kubeadm init or join, which would wait minutes for a process that keeps exiting.
func Watched(ctx context.Context, h *runtime.Host, w process.Watcher, name string, cmd remote.Command) error {
	return w.While(ctx, h, func(ctx context.Context) error {
		out, err := h.Conn().Run(ctx, cmd)
		report.Debugf(ctx, "%s%s", out.Stdout, out.Stderr)
		if err != nil || out.ExitCode == 0 {
			return err
		}
		var found string
		reading, _ := vitals.Read(ctx, w.Spec, h) // without it, kubeadm's words stand alone
		for _, f := range reading.Findings.Problems() {
			if f.Layer <= vitals.ControlPlane && f.Layer != vitals.Manifests {
				found += "\n  " + f.Problem
			}
		}
		return fmt.Errorf("%s failed: %s%s\n  The log has all that it said. Mend the cause, then run the same command again.", name, complaint(out.Stderr), found)
	})
}

// complaint returns kubeadm's error without its advice, and without the stack trace that it offers.
func complaint(stderr []byte) string {
	text, _, _ := strings.Cut(string(stderr), "To see the stack trace")
	if i := strings.LastIndex("\n"+text, "\nerror"); i >= 0 {
		return strings.Join(strings.Fields(strings.TrimPrefix(text[i:], "error: ")), " ")
	}
	return lastwords.In(text)
}

// Package controlplane runs kubeadm init, and hands out the kubeconfig.
package controlplane

import (
	"context"
	"fmt"
	"regexp"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/kubelet"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/templates"
)

const (
	configPath      = "/etc/kubernetes/kubeadm-config.yaml"
	auditPolicyPath = "/etc/kubernetes/audit/audit-policy.yaml"
)

// Init starts the cluster on its first control plane.
func Init(s *cluster.State) pipeline.Module {
	seed := cluster.Masters.Where(func(h *runtime.Host) bool { return h == s.Seed })
	return pipeline.Module{
		Name: "init",
		Tasks: []task.Task{
			task.RemoteTask{
				Name: "audit", Desc: "Write the audit policy", Hosts: cluster.Masters, Prepare: task.When(func() bool { return audits(s) }),
				Action: action.Template{Template: templates.AuditPolicy, Dest: auditPolicyPath, Mode: 0o600, Scope: kube.Scope},
			},
			task.RemoteTask{Name: "config", Desc: "Generate kubeadm's config", Hosts: seed, Action: firstConfig(s)},
			task.RemoteTask{Name: "kubeadm", Desc: "Run kubeadm init", Hosts: seed, Action: kubeadmInit(s)},
		},
	}
}

func firstConfig(s *cluster.State) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		text, err := kubeadmConfig(s, h)
		if err != nil {
			return action.Plan{}, err
		}
		return configFile(text).Plan(ctx, h)
	})
}

// initScript can follow itself, wherever it was cut off. kubeadm keeps the keys
// that it finds and trips over half-written ones, so they are made anew for as
// long as no static pod can have used them, unless they are a backup's.
// kk's own preflight has run, and
// kubeadm's would refuse a second attempt.
const initScript = `cd /etc/kubernetes || exit
if [ "$4" != restoring ] && ! ls manifests/etcd.yaml manifests/kube-apiserver.yaml 2>/dev/null | grep -q . && { [ "$3" != kubeadm ] || [ ! -d "$2/member" ]; }; then
	rm -rf pki ./*.conf /var/lib/kubelet/pki
fi
exec kubeadm init --config "$1" --skip-token-print`

func kubeadmInit(s *cluster.State) action.Action {
	return action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
		command := "kubeadm init --config " + configPath
		return action.Change("$ "+command+"\n", func(ctx context.Context) error {
			phase := cluster.Initializing
			if s.Restores {
				phase = cluster.Restoring
			}
			if err := s.Enter(ctx, h, phase); err != nil {
				return err
			}
			report.Waiting(ctx, "the control plane to start")
			out, err := h.Conn().Run(ctx, remote.Command{Script: initScript, Args: []string{configPath, s.Etcd.DataDir, string(s.Etcd.Type), string(phase)}})
			if err != nil {
				return err
			}
			if out.ExitCode != 0 {
				return fmt.Errorf("%w\n%s  Mend the cause, then run the same command again.", &runtime.ExitError{Command: command, Output: out}, kubelet.Journal(ctx, h))
			}
			report.Debugf(ctx, "%s%s", out.Stdout, out.Stderr)
			warnOfUnknownFields(ctx, out.Stderr)
			return Joined(ctx, s, h)
		}), nil
	})
}

// Joined records that kubeadm has made h a node, with the cluster's settings.
func Joined(ctx context.Context, s *cluster.State, h *runtime.Host) error {
	digest, err := kubeletDigest(s, h.Runtime())
	if err == nil {
		err = kubelet.NoteSettings(ctx, h, digest)
	}
	if err != nil {
		return err
	}
	// kubeadm syncs nothing, and the record must not outlive its files in a power cut.
	if _, err := h.Run(ctx, remote.Command{Script: `find /etc/kubernetes /var/lib/kubelet/pki /var/lib/kubelet/*.* -maxdepth 3 ! -type l -exec sync {} +`}); err != nil {
		return err
	}
	return s.Enter(ctx, h, cluster.Joined)
}

func warnOfUnknownFields(ctx context.Context, stderr []byte) {
	for _, match := range unknownField.FindAllSubmatch(stderr, -1) {
		report.Warnf(ctx, "kubeadm ignores %s in the %s; check its spelling in the file", match[2], match[1])
	}
}

var unknownField = regexp.MustCompile(`Kind:"(\w+)".*unknown field ("[^"]+")`)

package cluster

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Host is what the survey found on a host.
type Host struct {
	// Seen is false for a host that did not answer.
	Seen bool
	Record
	// CA is the digest of the cluster's CA certificate, if the host has one.
	CA string
	// Kubernetes lists the kubeconfigs, static pods and etcd settings that tie the host to a cluster.
	Kubernetes []string
	// KubeKey says that KubeKey has been here.
	KubeKey bool
	// ForeignContainerd is the path of a containerd that kk did not install.
	ForeignContainerd string
	CgroupV1          bool
	// Unprivileged hosts, such as containers, cannot raise limits or lower OOM scores.
	Unprivileged bool
	CloudInit    bool

	// wiped says that someone ran kubeadm reset, whatever the record says.
	wiped bool
}

// Standing is how a host relates to the cluster in the file.
type Standing string

// The standings.
const (
	Unknown   Standing = "unreachable"
	Clean     Standing = "clean"
	HalfBuilt Standing = "half-built"
	Member    Standing = "ours"
	Other     Standing = "another cluster's"
)

// Standing classifies a host.
func (s *State) Standing(h *runtime.Host) Standing { return s.Host(h).standing(s.Name) }

func (h Host) standing(cluster string) Standing {
	switch {
	case !h.Seen:
		return Unknown
	case h.Phase == "" && len(h.Kubernetes) == 0:
		return Clean
	case h.Phase == "", h.Cluster != cluster, h.Phase == Preparing && h.CA != "" && len(h.Kubernetes) > 0:
		return Other
	case h.Phase == Joined && !h.wiped:
		return Member
	}
	return HalfBuilt
}

const surveyScript = `cd /etc/kubernetes 2>/dev/null && {
	[ ! -s pki/ca.crt ] || echo "ca $(sha256sum <pki/ca.crt | cut -c1-64)"
	for file in kubelet.conf admin.conf manifests/kube-apiserver.yaml manifests/etcd.yaml; do
		[ ! -e "$file" ] || echo "kubernetes $PWD/$file"
	done
}
for file in /etc/etcd.env /var/lib/rancher/k3s /var/lib/rancher/rke2 /var/lib/k0s; do
	[ ! -e "$file" ] || echo "kubernetes $file"
done
[ ! -e /usr/local/bin/kube-scripts/initOS.sh ] || echo kubekey
[ -e /sys/fs/cgroup/cgroup.controllers ] || echo cgroup1
[ ! -d /etc/cloud/cloud.cfg.d ] || echo cloudinit
echo "containerd $(command -v containerd)"
echo "capabilities $(sed -n 's/^CapBnd:[[:space:]]*//p' /proc/1/status)"
read -r _ _ users </proc/self/uid_map && [ "$users" != 4294967295 ] && echo userns
true`

const capSysResource = 1 << 24

func parseSurvey(text string) Host {
	h := Host{Seen: true}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch key {
		case "ca":
			h.CA = value
		case "kubernetes":
			h.Kubernetes = append(h.Kubernetes, value)
		case "kubekey":
			h.KubeKey = true
		case "cgroup1":
			h.CgroupV1 = true
		case "cloudinit":
			h.CloudInit = true
		case "containerd":
			h.ForeignContainerd = value
		case "userns":
			h.Unprivileged = true
		case "capabilities":
			if bits, err := strconv.ParseUint(value, 16, 64); err == nil && bits&capSysResource == 0 {
				h.Unprivileged = true
			}
		}
	}
	h.wiped = h.CA == "" && len(h.Kubernetes) == 0
	return h
}

// LookAtHosts is the first task of every operation on a cluster.
func LookAtHosts(s *State) task.Task {
	return task.RemoteTask{Name: "hosts", Desc: "Look at the hosts", Action: action.Look(s.lookAtHost)}
}

func (s *State) lookAtHost(ctx context.Context, h *runtime.Host) error {
	var record Record
	var g errgroup.Group
	g.Go(func() (err error) {
		record, err = readRecord(ctx, h)
		return err
	})
	out, err := h.Run(ctx, remote.Command{Script: surveyScript})
	if recordErr := g.Wait(); err != nil || recordErr != nil {
		return cmp.Or(err, recordErr)
	}
	host := parseSurvey(string(out.Stdout))
	host.Record = record
	if host.ForeignContainerd == ContainerdPath {
		found, err := h.Conn().Stat(ctx, remote.Query{Path: ContainerdPath})
		if err != nil {
			return err
		}
		if found[0].Scope == ContainerdScope {
			host.ForeignContainerd = ""
		}
	}
	s.hosts.Set(h, host)
	return nil
}

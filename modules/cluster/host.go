package cluster

import (
	"cmp"
	"context"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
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
	// Endpoint is what the API's domain means in kk's block of /etc/hosts.
	Endpoint netip.Addr
	// Unsettled says that a change to the control plane's manifests was interrupted.
	Unsettled bool
	Etcd      EtcdService
	// New says that the host was no part of the cluster when the run began.
	New bool

	// wiped says that kubeadm's files, or an etcd host's data, are gone, whatever the record says.
	wiped bool
}

// EtcdService is what a host has of the etcd that kk runs under systemd.
type EtcdService struct {
	// Settings says that kk has written etcd.env, from which the next three are.
	Settings                    bool
	DataDir, ClientURL, PeerURL string
	// Data says that there is a log in DataDir or, without Settings, in the file's folder.
	Data bool
	// Unsettled says that a restart with new settings was interrupted.
	Unsettled bool
	// Backups says that the timer is enabled.
	Backups bool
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

// PreviousManifests holds the static pods that worked, until their successors do.
const PreviousManifests = "/etc/kubernetes/previous-manifests"

var surveyScript = sh.Read(scripts, "survey")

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
		case "unsettled":
			h.Unsettled = true
		case "endpoint":
			h.Endpoint, _ = netip.ParseAddr(value)
		case "etcd-dir":
			h.Etcd.Settings, h.Etcd.DataDir = true, value
		case "etcd-client":
			h.Etcd.ClientURL = value
		case "etcd-peer":
			h.Etcd.PeerURL = value
		case "etcd-data":
			h.Etcd.Data = true
		case "etcd-unsettled":
			h.Etcd.Unsettled = true
		case "etcd-backups":
			h.Etcd.Backups = true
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
	out, err := h.Run(ctx, remote.Command{Script: surveyScript, Args: []string{s.Endpoint.Domain, s.Etcd.DataDir}})
	if recordErr := g.Wait(); err != nil || recordErr != nil {
		return cmp.Or(err, recordErr)
	}
	host := parseSurvey(string(out.Stdout))
	host.Record, host.New = record, s.IsNew(h)
	if host.Etcd.Settings && record.Phase == "" {
		host.Kubernetes = append(host.Kubernetes, "/etc/etcd.env")
	}
	if !h.Has(config.RoleKubernetes) && host.Etcd.Data {
		host.wiped = false
	}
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

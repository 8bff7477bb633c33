package survey

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/health/process"
	"github.com/kubekeel/kubekeel/modules/origin"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Host is what the survey found on a host.
type Host struct {
	// Seen is false for a host that did not answer.
	Seen  bool
	Facts runtime.Facts
	Record
	// Unrecorded says that the Record is what an adoption would write.
	Unrecorded bool
	// Origin is nil unless the record says that the cluster was adopted.
	Origin *origin.Origin
	// CA is the digest of the cluster's CA certificate, if the host has one.
	CA string
	// Kubernetes lists the kubeconfigs, static pods and etcd settings that tie the host to a cluster.
	Kubernetes []string
	// KubeKey says that KubeKey has been here.
	KubeKey bool
	// ForeignContainerd is the path of a containerd that kk did not install.
	ForeignContainerd string
	// Docker says that the kubelet runs its pods through cri-dockerd.
	Docker   bool
	CgroupV1 bool
	// Unprivileged hosts, such as containers, cannot raise limits or lower OOM scores.
	Unprivileged bool
	CloudInit    bool
	// Endpoint is what the API's domain means in kk's block of /etc/hosts or, in an adopted cluster, anywhere there.
	Endpoint, anyEndpoint netip.Addr
	// VIP is the address of a kube-vip that kk has set up here, and VIPMode how that announces it.
	VIP     netip.Addr
	VIPMode config.KubeVIPMode
	// Server is the API's name and port in the host's kubeconfig.
	Server string
	// Unsettled says that a change to the static pods was interrupted, and the next three the same of their parts.
	Unsettled                                             bool
	KubeletUnsettled, RuntimeUnsettled, EndpointUnsettled bool
	// RotatesCA says that a rotation of the CAs has begun, and not ended.
	RotatesCA bool
	// ApprovesKubelets says that the host has the timer of profile: cis.
	ApprovesKubelets bool
	// Stopped names those of containerd, the kubelet and etcd that do not run.
	Stopped      []string
	NoForwarding bool
	// KubeletFlags are those that say where the kubelet's data is, and APIFlags how the API server's is encrypted.
	KubeletFlags, APIFlags []config.Arg
	HasKubeletUnit         bool
	// ContainerdData is where containerd's data is, if that is not in the file's folder.
	ContainerdData string
	// UnitProxy says that systemd gives its units a web proxy, and RuntimeUnproxied that kk keeps it from containerd.
	UnitProxy, RuntimeUnproxied bool
	Etcd                        EtcdService
	// Wiped says that kubeadm's files, or an etcd host's data, are gone, whatever the record says.
	Wiped bool
	// restarted says that systemd has had to restart a unit, which may then be active and yet not run.
	restarted bool
}

// EtcdService is what a host has of the etcd that kk runs under systemd.
type EtcdService struct {
	// Settings says that there is an etcd.env, from which the next three are.
	Settings                    bool
	DataDir, ClientURL, PeerURL string
	// WALDir is empty unless the log has a folder of its own.
	WALDir string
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

// Standing classifies the host for the cluster of that name.
func (h Host) Standing(cluster string) Standing {
	switch {
	case !h.Seen:
		return Unknown
	case h.Phase == "" && len(h.Kubernetes) == 0:
		return Clean
	case h.Phase == "", h.Cluster != cluster, h.Phase == Preparing && h.CA != "" && len(h.Kubernetes) > 0:
		return Other
	case h.Phase == Joined && !h.Wiped:
		return Member
	}
	return HalfBuilt
}

// These hold the static pods, and the /etc/hosts, that worked, until their successors do.
const (
	PreviousManifests = "/etc/kubernetes/previous-manifests"
	PreviousHosts     = "/etc/kubernetes/previous-hosts"
)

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
		case "approves-kubelets":
			h.ApprovesKubelets = true
		case "rotating-ca":
			h.RotatesCA = true
		case "kubelet-unsettled":
			h.KubeletUnsettled = true
		case "containerd-unsettled":
			h.RuntimeUnsettled = true
		case "hosts-unsettled":
			h.EndpointUnsettled = true
		case "kubelet-unit":
			h.HasKubeletUnit = true
		case "no-forwarding":
			h.NoForwarding = true
		case "server":
			h.Server = value
		case "units":
			h.Stopped = stopped(strings.Fields(value))
		case "restarted":
			h.restarted = true
		case "kubelet-flag":
			h.KubeletFlags = append(h.KubeletFlags, parseFlag(value))
		case "api-flag":
			h.APIFlags = append(h.APIFlags, parseFlag(value))
		case "containerd-data":
			h.ContainerdData = value
		case "unit-proxy":
			h.UnitProxy = true
		case "containerd-unproxied":
			h.RuntimeUnproxied = true
		case "endpoint":
			h.Endpoint, _ = netip.ParseAddr(value)
		case "kube-vip-address":
			h.VIP, _ = netip.ParseAddr(value)
		case "kube-vip-vip_arp":
			h.VIPMode = config.KubeVIPARP
			if value == "false" {
				h.VIPMode = config.KubeVIPBGP
			}
		case "any-endpoint":
			h.anyEndpoint, _ = netip.ParseAddr(value)
		case "etcd-dir":
			h.Etcd.Settings, h.Etcd.DataDir = true, value
		case "etcd-client":
			h.Etcd.ClientURL = value
		case "etcd-peer":
			h.Etcd.PeerURL = value
		case "etcd-wal":
			h.Etcd.WALDir = value
		case "etcd-data":
			h.Etcd.Data = true
		case "etcd-unsettled":
			h.Etcd.Unsettled = true
		case "etcd-backups":
			h.Etcd.Backups = true
		case "kubekey":
			h.KubeKey = true
		case "docker":
			h.Docker = true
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
	h.Wiped = h.CA == "" && len(h.Kubernetes) == 0
	return h
}

// units are in the order of sh/survey.sh.
var units = []string{"containerd", "kubelet", "etcd"}

func stopped(states []string) (names []string) {
	for i, name := range units {
		if i < len(states) && states[i] != "active" {
			names = append(names, name)
		}
	}
	return names
}

func parseFlag(text string) config.Arg {
	name, value, _ := strings.Cut(text, "=")
	return config.Arg{Name: name, Value: value}
}

// ReadHost looks at one host.
func ReadHost(ctx context.Context, spec cluster.Spec, h *runtime.Host) (Host, error) {
	var record Record
	var g errgroup.Group
	g.Go(func() (err error) {
		record, err = readRecord(ctx, h)
		return err
	})
	out, err := h.Run(ctx, remote.Command{Script: surveyScript, Args: []string{spec.Endpoint.Domain, spec.Etcd.DataDir, spec.Registry.ContainerdDataDir}})
	if recordErr := g.Wait(); err != nil || recordErr != nil {
		return Host{}, cmp.Or(err, recordErr)
	}
	host := parseSurvey(string(out.Stdout))
	host.Record, host.Facts = record, h.Facts
	if record.Adopted {
		if host.Origin, err = readOrigin(ctx, h); err != nil {
			return Host{}, err
		}
	}
	if spec.Origin != nil {
		host.Endpoint = cmp.Or(host.Endpoint, host.anyEndpoint)
	}
	if host.Etcd.Settings && record.Phase == "" {
		host.Kubernetes = append(host.Kubernetes, "/etc/etcd.env")
	}
	if !h.Has(config.RoleKubernetes) && host.Etcd.Data {
		host.Wiped = false
	}
	// Only a join gives a worker its way into the cluster back.
	if isWorker := h.Has(config.RoleKubernetes) && !spec.HoldsState(h.Host); isWorker && (host.CA == "" || host.Server == "") {
		host.Wiped = true
	}
	if host.restarted {
		flapping, err := process.Flapping(ctx, h)
		if err != nil {
			return Host{}, err
		}
		host.Stopped = slices.DeleteFunc(slices.Clone(units), func(unit string) bool {
			return !slices.Contains(host.Stopped, unit) && !slices.Contains(flapping, unit)
		})
	}
	host.Stopped = slices.DeleteFunc(host.Stopped, func(unit string) bool {
		if unit == "etcd" {
			return !host.Etcd.Data || !spec.EtcdKind().AsService()
		}
		return !h.Has(config.RoleKubernetes)
	})
	if host.ForeignContainerd == cluster.ContainerdPath {
		found, err := h.Conn().Stat(ctx, remote.Query{Path: cluster.ContainerdPath})
		if err != nil {
			return Host{}, err
		}
		if found[0].Scope == cluster.ContainerdScope {
			host.ForeignContainerd = ""
		}
	}
	return host, nil
}

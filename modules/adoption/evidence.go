// Package adoption reads a cluster that kk has no record of, describes it, and writes that record.
package adoption

import (
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Evidence is what a cluster's hosts and its API have said.
type Evidence struct {
	// Hosts are in the order of the file, the control planes first.
	Hosts []*Host
	// Live is nil where the API has not answered, and the next two are empty then.
	Live      *survey.Live
	Workloads []kube.Workload
	Services  []kube.Service
	// Defaults are kubeadm's own for the kubelet and kube-proxy. They are empty after a [Glance].
	Defaults survey.Settings
}

// Host is what one host has.
type Host struct {
	config.Host
	Found survey.Host
	Facts
	// Pods are the static pods, and Stock what kubeadm would make of the same cluster unasked.
	Pods, Stock                                         []Pod
	KubeletConfig, EtcdEnv, BackupScript, EtcHosts      string
	RuntimeConfig, RuntimeDefaults, PodNetwork, APICert string
	// Named holds the certificates and keys that its settings name, by their paths.
	Named map[string]string
}

// Facts are those of facts.sh.
type Facts struct {
	Hostname                        string
	Kubelet, Etcd, Containerd, Runc string
	KubeletFlags                    []config.Arg
	// HasKKLayout says that kk has written its units.
	HasKKLayout, Renews bool
	// Packaged says that the kubelet is a package's, and Held that the package manager leaves that alone.
	Packaged, Held bool
	// RuntimeElsewhere says that containerd reads another config than the usual.
	RuntimePackaged, RuntimeElsewhere, HasDocker bool
	CNIFiles, RegistryFiles, DockerCerts         []string
}

func parseFacts(text string) (f Facts) {
	var words []string
	for line := range strings.Lines(text) {
		switch key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); key {
		case "hostname":
			f.Hostname = value
		case "kubelet":
			f.Kubelet = "v" + value
		case "kubelet-word":
			words = append(words, value)
		case "etcd":
			f.Etcd = value
		case "containerd":
			f.Containerd = "v" + value
		case "runc":
			f.Runc = "v" + value
		case "cni":
			f.CNIFiles = append(f.CNIFiles, value)
		case "registry-file":
			f.RegistryFiles = append(f.RegistryFiles, value)
		case "docker-cert":
			f.DockerCerts = append(f.DockerCerts, value)
		case "kk-layout":
			f.HasKKLayout = true
		case "renews":
			f.Renews = true
		case "packaged":
			f.Packaged = true
		case "held":
			f.Held = true
		case "containerd-packaged":
			f.RuntimePackaged = true
		case "containerd-elsewhere":
			f.RuntimeElsewhere = true
		case "docker":
			f.HasDocker = true
		}
	}
	f.KubeletFlags = parseWords(words)
	return f
}

// parseWords reads the flags of a command line, whether a value follows an equals sign or a space.
func parseWords(words []string) (args []config.Arg) {
	var lacksValue bool
	for _, word := range words {
		switch name, value, joined := strings.Cut(strings.TrimLeft(word, "-"), "="); {
		case strings.HasPrefix(word, "-") && joined:
			args, lacksValue = append(args, config.Arg{Name: name, Value: value}), false
		case strings.HasPrefix(word, "-"):
			args, lacksValue = append(args, config.Arg{Name: name, Value: "true"}), true
		case lacksValue:
			args[len(args)-1].Value, lacksValue = word, false
		}
	}
	return args
}

// Pod returns the static pod of that name, which is zero if the host has none.
func (h *Host) Pod(name string) Pod { return podNamed(h.Pods, name) }

func (e Evidence) controlPlanes() []*Host {
	return e.those(func(h *Host) bool { return h.Pod(apiServer).Name != "" })
}

func (e Evidence) nodes() []*Host {
	return e.those(func(h *Host) bool { return h.KubeletConfig != "" })
}

func (e Evidence) those(keep func(*Host) bool) []*Host {
	return slices.DeleteFunc(slices.Clone(e.Hosts), func(h *Host) bool { return !keep(h) })
}

func namesOf(hosts []*Host) string {
	var names []string
	for _, h := range hosts {
		names = append(names, h.Name)
	}
	return strings.Join(names, ", ")
}

// workload returns the first of that name in any namespace, or nil.
func (e Evidence) workload(name string) *kube.Workload {
	if i := slices.IndexFunc(e.Workloads, func(w kube.Workload) bool { return w.Metadata.Name == name }); i >= 0 {
		return &e.Workloads[i]
	}
	return nil
}

// systemAddress is that of a Service in kube-system, or "".
func (e Evidence) systemAddress(name string) string {
	for _, s := range e.Services {
		if s.Metadata.Namespace == kube.SystemNamespace && s.Metadata.Name == name {
			return s.Spec.ClusterIP
		}
	}
	return ""
}

// IsKKs reports whether kk has built the cluster, and only its records are lost.
func (e Evidence) IsKKs() bool {
	wasAdopted := e.Live != nil && e.Live.Adopted
	return !wasAdopted && !slices.ContainsFunc(e.controlPlanes(), func(h *Host) bool { return !h.HasKKLayout })
}

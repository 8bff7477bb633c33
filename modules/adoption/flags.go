package adoption

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/origin"
	"github.com/kubekeel/kubekeel/runtime/config"
)

func hasName(args []config.Arg, name string) bool {
	return slices.ContainsFunc(args, func(a config.Arg) bool { return a.Name == name })
}

func items(args []config.Arg) (texts []string) {
	for _, arg := range args {
		texts = append(texts, arg.Name+"="+arg.Value)
	}
	return texts
}

// chosenFlags returns those of a component that kubeadm would not have written so, and those that the file states.
// It reads the manifests, so it finds what was added by hand too.
func (d *Description) chosenFlags(component string, stated []config.Arg) (chosen []config.Arg) {
	for _, h := range d.controlPlanes() {
		pod, stock := h.Pod(component), podNamed(h.Stock, component)
		earlier := slices.Clone(chosen)
		for _, arg := range pod.Flags {
			// Without kubeadm's word, the one that a backup cannot do without counts.
			isStock := slices.Contains(stock.Flags, arg) || (stock.Name == "" && arg.Name != "encryption-provider-config")
			switch {
			case isStock && !hasName(stated, arg.Name), strings.HasPrefix(arg.Name, "initial-cluster"), slices.Contains(earlier, arg):
			case len(d.controlPlanes()) > 1 && !isStock && namesAddress(arg.Value, h.InternalAddress):
				d.unexpressed("--%s=%s of %s on %s names that host, and goes back to kubeadm's default.", arg.Name, arg.Value, component, h.Name)
			case hasName(earlier, arg.Name):
				d.replaced("--%s=%s of %s on %s becomes %s, as on the others.", arg.Name, arg.Value, component, h.Name, origin.ValueOf(earlier, arg.Name))
			default:
				chosen = append(chosen, arg)
			}
		}
		d.noteEdits(h, pod, stock)
	}
	return chosen
}

func namesAddress(value string, address netip.Addr) bool {
	return value == address.String() || strings.Contains(value, "//"+address.String()+":")
}

// noteEdits keeps a pod's own mounts, and tells of what else somebody has changed in its manifest.
func (d *Description) noteEdits(h *Host, pod, stock Pod) {
	if stock.Name == "" {
		return
	}
	for _, m := range pod.Mounts {
		isKnown := func(other origin.Mount) bool { return other.Component == m.Component && other.MountPath == m.MountPath }
		switch {
		case slices.ContainsFunc(stock.Mounts, isKnown), slices.ContainsFunc(d.Mounts, isKnown):
		case pod.Name == "etcd":
			d.unexpressed("etcd on %s loses its mount of %s.", h.Name, m.HostPath)
		default:
			d.Mounts = append(d.Mounts, m)
		}
	}
	for _, arg := range stock.Flags {
		if !hasName(pod.Flags, arg.Name) {
			d.unexpressed("%s on %s gets kubeadm's --%s=%s back.", pod.Name, h.Name, arg.Name, arg.Value)
		}
	}
	for _, v := range pod.Env {
		if !slices.Contains(stock.Env, v) {
			d.unexpressed("%s on %s loses the variable %s.", pod.Name, h.Name, v.Name)
		}
	}
}

const gatesFlag = "feature-gates"

func parseGates(text string) map[string]bool {
	gates := map[string]bool{}
	for item := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(strings.TrimSpace(item), "=")
		if on, err := strconv.ParseBool(value); err == nil {
			gates[name] = on
		}
	}
	return gates
}

// describeComponents puts the gates that all have in common under their own key, as it does the nodes' ranges.
func (d *Description) describeComponents() {
	k, file := &d.Settings.Kubernetes, d.file.Kubernetes
	k.FeatureGates = parseKubelet(d.kubeletConfiguration()).Gates
	for _, name := range cluster.Components {
		own := parseGates(d.first.Pod(name).flag(gatesFlag))
		maps.DeleteFunc(k.FeatureGates, func(gate string, on bool) bool {
			has, isSet := own[gate]
			return !isSet || has != on
		})
	}
	flags := func(component string, stated []config.Arg) []string {
		return items(slices.DeleteFunc(d.chosenFlags(component, stated), func(arg config.Arg) bool {
			hasOwnKey := strings.HasPrefix(arg.Name, "node-cidr-mask-size") || (arg.Name == gatesFlag && maps.Equal(parseGates(arg.Value), k.FeatureGates))
			return hasOwnKey && !hasName(stated, arg.Name)
		}))
	}
	k.APIServerArgs = flags(apiServer, file.APIServerArgs)
	k.ControllerManagerArgs = flags(controllerManager, file.ControllerManagerArgs)
	k.SchedulerArgs = flags(scheduler, file.SchedulerArgs)
	for _, m := range d.Mounts {
		d.unexpressed("%s mounts %s. That stays so in this cluster.", m.Component, m.HostPath)
	}
}

// ownKubeletFlags are those that kubeadm or kk give each kubelet.
var ownKubeletFlags = []string{
	"bootstrap-kubeconfig", "kubeconfig", "config", "node-ip", "hostname-override", "container-runtime-endpoint", "pod-infra-container-image", "cgroup-driver",
}

// describeKubeletFlags takes those that all the running kubelets have.
func (d *Description) describeKubeletFlags() {
	running := d.those(func(h *Host) bool { return len(h.KubeletFlags) > 0 })
	var common []config.Arg
	for _, h := range running {
		for _, arg := range h.KubeletFlags {
			isOwn := slices.Contains(ownKubeletFlags, arg.Name) && !hasName(d.file.Kubernetes.KubeletArgs, arg.Name)
			switch {
			case isOwn, slices.Contains(common, arg):
			case slices.ContainsFunc(running, func(other *Host) bool { return !slices.Contains(other.KubeletFlags, arg) }):
				d.unexpressed("Not every kubelet has --%s=%s, as that of %s does. It stays only if it is in /etc/default/kubelet or kubeadm-flags.env there.", arg.Name, arg.Value, h.Name)
			default:
				common = append(common, arg)
			}
		}
	}
	d.Settings.Kubernetes.KubeletArgs = items(common)
}

package process

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Crash says that a process keeps exiting, in its own words.
type Crash struct {
	Process
	Words string
	// Origin is a sentence that names the setting, or else the files, that it came from.
	Origin string
}

// Explain reads why a process has exited.
func Explain(ctx context.Context, spec cluster.Spec, h *runtime.Host, p Process, s State) *Crash {
	words := cmp.Or(s.LastWords(ctx, h), "it has logged nothing")
	return &Crash{p, words, Origin(spec, p, words)}
}

func (c *Crash) Error() string {
	return fmt.Sprintf("%s exits as it starts: %s\n  %s Mend that, then run the same command again.", c.Name, c.Words, c.Origin)
}

// Permanent keeps the task from being tried again.
func (*Crash) Permanent() bool { return true }

// setting is an item of one of the file's keys.
type setting struct{ key, name, value string }

// Origin returns a sentence that names the settings of which a process's error speaks.
func Origin(spec cluster.Spec, p Process, words string) string {
	if named := Blame(spec, p.Name, words); named != "" {
		return "It comes from " + named + "."
	}
	var keys []string
	for _, s := range settingsOf(spec, p.Name) {
		keys = append(keys, s.key)
	}
	if keys = slices.Compact(keys); keys != nil {
		return fmt.Sprintf("Its settings are in %s, from %s.", filesOf(p), strings.Join(keys, " and "))
	}
	return fmt.Sprintf("Its settings are in %s.", filesOf(p))
}

// Blame names the file's settings for a program of which a text speaks, or is empty.
func Blame(spec cluster.Spec, program, text string) string {
	// One setting is a flag here, a variable there, and a field of Go's in an error.
	fold := strings.NewReplacer("-", "", "_", "").Replace
	mentions := func(word string, shortest int) bool {
		return len(word) >= shortest && strings.Contains(fold(strings.ToLower(text)), fold(strings.ToLower(word)))
	}
	var named []string
	for _, s := range settingsOf(spec, program) {
		if mentions(s.name, 3) || (mentions(s.value, 5) && s.value != "false") {
			named = append(named, s.name+" in "+s.key)
		}
	}
	return strings.Join(named, ", or ")
}

func settingsOf(spec cluster.Spec, program string) []setting {
	k := spec.Kubernetes
	var gates []setting
	for _, name := range slices.Sorted(maps.Keys(k.FeatureGates)) {
		gates = append(gates, setting{key: "kubernetes.featureGates", name: name})
	}
	switch program {
	case "kube-apiserver":
		return append(flags("kubernetes.apiserverArgs", k.APIServerArgs), gates...)
	case "kube-controller-manager":
		return append(flags("kubernetes.controllerManagerArgs", k.ControllerManagerArgs), gates...)
	case "kube-scheduler":
		return append(flags("kubernetes.schedulerArgs", k.SchedulerArgs), gates...)
	case "kubelet":
		return slices.Concat(flags("kubernetes.kubeletArgs", k.KubeletArgs), fields("kubernetes.kubeletConfiguration", k.KubeletConfiguration.Node()), gates)
	case "kube-proxy":
		return fields("kubernetes.kubeProxyConfiguration", k.KubeProxyConfiguration.Node())
	case "etcd":
		var all []setting
		for _, v := range spec.Etcd.ExtraArgs {
			all = append(all, setting{"etcd.extraArgs", strings.TrimPrefix(v.Name, "ETCD_"), v.Value})
		}
		return all
	}
	return nil
}

func flags(key string, args []config.Arg) (all []setting) {
	for _, arg := range args {
		all = append(all, setting{key, arg.Name, arg.Value})
	}
	return all
}

func fields(key string, mapping *yaml.Node) (all []setting) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		all = append(all, setting{key, pair[0].Value, pair[1].Value})
		if pair[1].Kind == yaml.MappingNode {
			all = append(all, fields(key, pair[1])...)
		}
	}
	return all
}

func filesOf(p Process) string {
	switch p {
	case Kubelet:
		return "/var/lib/kubelet/config.yaml, /etc/systemd/system/kubelet.service.d and /etc/default/kubelet"
	case Containerd:
		return "/etc/containerd/config.toml, /etc/containerd/conf.d and /etc/systemd/system/containerd.service.d"
	case EtcdService:
		return "/etc/etcd.env"
	case Bridge:
		return "/etc/kubernetes/bridge.sh"
	case Process{Name: "kube-proxy"}:
		return "the ConfigMap kube-system/kube-proxy"
	}
	return "/etc/kubernetes/manifests/" + p.Name + ".yaml"
}

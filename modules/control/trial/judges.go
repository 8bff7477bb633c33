package trial

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/lastwords"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/control/controlplane"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// judge is a program, run so that it reads its settings and does nothing with them.
type judge struct {
	program string
	command remote.Command
	verdict func(remote.Output) verdict
}

// verdict holds a program's own words. It is zero for settings that are in order.
type verdict struct {
	refused string
	dropped []string
	// untried says why the program could not be asked.
	untried string
}

var (
	scratchScript = sh.Read(scripts, "scratch")
	kubeletScript = scratchScript + sh.Read(scripts, "kubelet")
	imageScript   = scratchScript + sh.Read(scripts, "image")
)

// judges leaves out the programs for which the file has nothing of its own, or nothing new.
func (t Trial) judges(ctx context.Context, h *runtime.Host) (all []judge, err error) {
	want, k := t.want, t.want.Kubernetes
	wanted, err := controlplane.SharedSettings(want, h.Runtime())
	if err != nil {
		return nil, err
	}
	var has survey.Settings
	if want.Live != nil && t.runsRelease() && !want.Strict {
		has = want.Live.Applied
	}
	patience := deadline.Seconds(ctx, 20*time.Second)
	inImage := func(image, file string, line ...string) remote.Command {
		return remote.Command{Script: imageScript, Args: append([]string{patience, want.Socket(), artifact.NameOnNode(image)}, line...), Stdin: strings.NewReader(file)}
	}
	for _, c := range controlplane.Components(want) {
		if len(c.Own)+len(k.FeatureGates) > 0 && has.Cluster != wanted.Cluster {
			all = append(all, judge{c.Name, inImage(want.KubernetesImage(c.Name), "", slices.Concat([]string{c.Name}, flags(c.All), []string{"--version"})...), byExit})
		}
	}
	if !k.KubeProxyConfiguration.IsZero() && !k.DisableKubeProxy && has.Proxy != wanted.Proxy {
		line := []string{"kube-proxy", "--config=/trial/config.yaml", "--write-config-to=/dev/null"}
		all = append(all, judge{"kube-proxy", inImage(want.KubernetesImage("kube-proxy"), wanted.Proxy, line...), byExit})
	}
	// An upgrade brings a node its kubelet only once it is drained.
	hasKubelet := want.Live == nil || t.runsRelease()
	if hasConfig := !k.KubeletConfiguration.IsZero() || len(k.FeatureGates) > 0; hasKubelet && (len(k.KubeletArgs) > 0 || (hasConfig && has.Kubelet != wanted.Kubelet)) {
		command := remote.Command{Script: kubeletScript, Args: append([]string{patience}, flags(k.KubeletArgs)...), Stdin: strings.NewReader(wanted.Kubelet)}
		all = append(all, judge{"kubelet", command, ofKubelet})
	}
	args, _ := etcd.ForKubeadm(want.Etcd)
	switch line := slices.Concat([]string{"etcd"}, flags(args), []string{"--version"}); {
	case len(want.Etcd.ExtraArgs) == 0:
	case want.EtcdKind().AsPods() && has.Cluster != wanted.Cluster:
		all = append(all, judge{"etcd", inImage(want.EtcdImage(), "", line...), byExit})
	case want.EtcdKind().AsService() && want.RunsEtcd(h.Host) && hasKubelet:
		all = append(all, judge{"etcd", remote.Command{Script: `"$@" 2>&1`, Args: line}, ofEtcdService})
	}
	return all, nil
}

func flags(args []config.Arg) (words []string) {
	for _, arg := range args {
		words = append(words, "--"+arg.Name+"="+arg.Value)
	}
	return words
}

// unknownField matches how Kubernetes' programs tell of a key that they pass over, within quotes or not.
var unknownField = regexp.MustCompile(`unknown field \\*"([^"\\]+)`)

// These are the exit codes of timeout, and of a shell that lacks a program.
const timedOut, notFound = 124, 127

func byExit(out remote.Output) (v verdict) {
	said := string(out.Stdout)
	for _, match := range unknownField.FindAllStringSubmatch(said, -1) {
		if words := fmt.Sprintf("unknown field %q", match[1]); !slices.Contains(v.dropped, words) {
			v.dropped = append(v.dropped, words)
		}
	}
	switch words := lastwords.In(said); {
	case out.ExitCode == 0:
	case out.ExitCode == timedOut:
		v.untried = "it did not end in time"
	case out.ExitCode == notFound, strings.HasPrefix(words, "ctr: "):
		v.untried = words
	default:
		v.refused = words
	}
	return v
}

// ofKubelet knows the error with which sh/kubelet.sh stops a kubelet that has found nothing wrong.
func ofKubelet(out remote.Output) verdict {
	v := byExit(out)
	if strings.Contains(v.refused, "no lock file specified") {
		v.refused = ""
	}
	return v
}

// ofEtcdService reads a trial with flags for a member that gets variables, of which it drops the unknown.
func ofEtcdService(out remote.Output) verdict {
	v := byExit(out)
	if strings.HasPrefix(v.refused, "flag provided but not defined") {
		return verdict{dropped: []string{v.refused}}
	}
	return v
}

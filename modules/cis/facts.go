package cis

import (
	"context"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// facts are what one host has shown.
type facts struct {
	// programs holds the flags of each that runs.
	programs map[string][]config.Arg
	files    []file
	// etcdSettings and etcdData are paths.
	etcdSettings, etcdData string
	// kubelet is what that runs with, unless kubeletErr says why it has not told.
	kubelet    kubeletSettings
	kubeletErr error
	// metricsAddress is kube-proxy's, and admitsPrivileged what the API does with such a pod.
	metricsAddress   string
	admitsPrivileged bool
}

type file struct {
	path, owner string
	mode        fs.FileMode
}

type kubeletSettings struct {
	Authentication struct {
		Anonymous struct{ Enabled bool }
		X509      struct{ ClientCAFile string }
	}
	Authorization                                                                  struct{ Mode string }
	ReadOnlyPort, PodPidsLimit                                                     int
	StreamingConnectionIdleTimeout                                                 string
	MakeIPTablesUtilChains, RotateCertificates, ServerTLSBootstrap, SeccompDefault bool
	TLSCipherSuites                                                                []string
}

const (
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"

	folder        = "/etc/kubernetes/"
	kubeletConfig = "/var/lib/kubelet/config.yaml"
)

func manifest(name string) string { return folder + "manifests/" + name + ".yaml" }

// kubeletUnits are where kk, KubeKey and the packages put them.
var kubeletUnits = []string{
	"/etc/systemd/system/kubelet.service", "/etc/systemd/system/kubelet.service.d/10-kubeadm.conf",
	"/usr/lib/systemd/system/kubelet.service", "/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf",
}

var lookScript = sh.Read(scripts, "look")

func readFacts(ctx context.Context, spec cluster.Spec, h *runtime.Host) (facts, error) {
	settings := "/etc/etcd.env"
	if spec.EtcdKind().AsPods() {
		settings = manifest("etcd")
	}
	paths := slices.Concat(kubeletUnits, []string{settings, spec.Etcd.DataDir, kubeletConfig, manifest(apiServer), manifest(controllerManager), manifest(scheduler), folder + "*.conf"})
	out, err := h.Run(ctx, remote.Command{
		Script: lookScript, Args: []string{apiServer, controllerManager, scheduler, "etcd", "kubelet", "kube-proxy"}, Env: []string{"FILES=" + strings.Join(paths, " ")},
	})
	f := parseFacts(string(out.Stdout))
	f.etcdSettings, f.etcdData = settings, spec.Etcd.DataDir
	return f, err
}

func parseFacts(text string) facts {
	f := facts{programs: map[string][]config.Arg{}}
	for line := range strings.Lines(text) {
		kind, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		subject, rest, _ := strings.Cut(rest, " ")
		name, value, hasValue := strings.Cut(rest, "=")
		switch kind {
		case "runs":
			f.programs[subject] = []config.Arg{}
		case "variable":
			f.programs[subject] = append(f.programs[subject], config.Arg{Name: strings.ToLower(strings.ReplaceAll(name, "_", "-")), Value: value})
		case "flag":
			if !hasValue {
				value = "true"
			}
			f.programs[subject] = append(f.programs[subject], config.Arg{Name: name, Value: value})
		case "file":
			digits, owner, _ := strings.Cut(rest, " ")
			mode, _ := strconv.ParseUint(digits, 8, 32) // stat wrote it
			f.files = append(f.files, file{subject, owner, fs.FileMode(mode)})
		}
	}
	return f
}

package controlplane

import (
	"cmp"
	"errors"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/templates"
)

// kubeadmConfig renders the four documents that kubeadm reads on h.
func kubeadmConfig(want plan.Cluster, h *runtime.Host) ([]byte, error) {
	shared, err := SharedSettings(want, h.Runtime())
	if err != nil {
		return nil, err
	}
	return withNameServers(want, h, shared, want.Kubernetes.KubeletConfiguration.Decode)
}

// uploadConfig keeps the live cluster's name servers: the DNS module moves the
// kubelets, once the new one runs. With keepProxy, kube-proxy's ConfigMap stays as it is too.
func uploadConfig(want plan.Cluster, h *runtime.Host, keepProxy bool) ([]byte, error) {
	shared, err := SharedSettings(want, h.Runtime())
	if err != nil {
		return nil, err
	}
	if keepProxy && want.Live.ProxyConfiguration != "" {
		shared.Proxy = want.Live.ProxyConfiguration
	}
	return withNameServers(want, h, shared, yaml.NewDecoder(strings.NewReader(cmp.Or(want.Live.KubeletConfiguration, "{}"))).Decode)
}

// withNameServers takes those that decode finds, and else the file's.
func withNameServers(want plan.Cluster, h *runtime.Host, shared survey.Settings, decode func(any) error) ([]byte, error) {
	dns := struct {
		Servers []string `yaml:"clusterDNS"`
	}{[]string{want.ClusterDNS().String()}}
	err := decode(&dns)
	kubelet, dnsErr := overlay(shared.Kubelet, dns)
	own, ownErr := render(templates.KubeadmInit, initData(want.Spec, h.Host), config.Object{})
	return []byte(strings.Join([]string{own, shared.Cluster, kubelet, shared.Proxy}, "---\n")), action.Permanent(errors.Join(err, dnsErr, ownErr))
}

// SharedSettings renders what all nodes share, but for the pods' name server.
func SharedSettings(want plan.Cluster, rt *runtime.Runtime) (shared survey.Settings, err error) {
	if want.KeepsSettings() {
		shared = want.Kept
	} else if shared, err = FileSettings(want); err != nil {
		return shared, action.Permanent(err)
	}
	// These follow the cluster's members, whatever else is kept.
	var members struct {
		APIServer struct {
			SANs []string `yaml:"certSANs"`
		} `yaml:"apiServer"`
		Etcd struct {
			External struct {
				Endpoints []string `yaml:"endpoints"`
			} `yaml:"external"`
		} `yaml:"etcd,omitempty"`
	}
	members.APIServer.SANs = sans(want, rt)
	if access := want.EtcdKind().ForAPIServer(want.EtcdEndpoints()); access != nil {
		members.Etcd.External.Endpoints = access.Endpoints
	}
	shared.Cluster, err = overlay(shared.Cluster, members)
	return shared, action.Permanent(err)
}

// FileSettings are those of [SharedSettings] that follow from the file alone.
func FileSettings(want plan.Cluster) (survey.Settings, error) {
	own, ownErr := render(templates.KubeadmCluster, clusterData(want), config.Object{})
	if ownErr == nil && want.Origin != nil {
		own, ownErr = overlay(own, want.Origin.Kubeadm)
	}
	kubelet, kubeletErr := render(templates.KubeletConfig, kubeletData(want), want.Kubernetes.KubeletConfiguration)
	proxy, proxyErr := render(templates.KubeProxy, proxyData(want), want.Kubernetes.KubeProxyConfiguration)
	kubelet, dnsErr := overlay(kubelet, struct {
		Servers *string `yaml:"clusterDNS"`
	}{})
	return survey.Settings{Cluster: own, Kubelet: kubelet, Proxy: proxy}, errors.Join(ownErr, kubeletErr, proxyErr, dnsErr)
}

func render[T any](t *template.Template, data T, over config.Object) (string, error) {
	text, err := action.Template{Template: t, Data: data}.Render()
	if err == nil && !over.IsZero() {
		text, err = kube.Merge(text, over.Node())
	}
	return string(text), err
}

func overlay[T any](text string, value T) (string, error) {
	var over yaml.Node
	if err := over.Encode(value); err != nil {
		return "", err
	}
	merged, err := kube.Merge([]byte(text), &over)
	return string(merged), err
}

func configFile(text []byte) action.Copy {
	return action.Copy{Source: action.Bytes(text), Dest: configPath, Mode: 0o600, Scope: kube.Scope}
}

// Package origin holds what an adopted cluster was when kk took it over. Where the
// Cluster file is silent, that holds in place of kk's defaults.
package origin

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/modules/refusal"
)

const format = 1

// Builder is the tool that built a cluster.
type Builder string

// The builders.
const (
	KubeKey Builder = "KubeKey"
	Kubeadm Builder = "kubeadm"
)

// Origin is stored on each host, and in backups; see docs/host-record.md.
type Origin struct {
	Format   int      `yaml:"format"`
	Builder  Builder  `yaml:"builder"`
	Settings Settings `yaml:"settings"`
	// Stated names the flags and other items that the file had. They are the file's to remove.
	Stated []string `yaml:"stated,omitempty"`

	// The rest is what no Cluster file can say.

	// Server is the API's address in a cluster that gives it no name, and APIPort where each API server listens.
	Server  string `yaml:"server,omitempty"`
	APIPort int    `yaml:"apiPort"`
	// Repository has Kubernetes' images, and EtcdImage is that of kubeadm's etcd. Both hold until the first upgrade.
	Repository string `yaml:"repository"`
	EtcdImage  string `yaml:"etcdImage,omitempty"`
	// HAProxyImage is that of the workers' balancer, until each is upgraded.
	HAProxyImage string   `yaml:"haproxyImage,omitempty"`
	Mounts       []Mount  `yaml:"mounts,omitempty"`
	Kubeadm      Issuance `yaml:"kubeadm,omitempty"`
	// PodNetwork names the one that runs. kk leaves it alone.
	PodNetwork string  `yaml:"podNetwork,omitempty"`
	Logins     []Login `yaml:"logins,omitempty"`
	// EtcdClient is the API server's way into an external etcd.
	EtcdClient Trust `yaml:"etcdClient,omitempty"`
}

// Mount is a volume that a component has beyond kubeadm's own.
type Mount struct {
	Component string `yaml:"component"`
	HostPath  string `yaml:"hostPath"`
	MountPath string `yaml:"mountPath"`
	Type      string `yaml:"type,omitempty"`
	ReadOnly  bool   `yaml:"readOnly,omitempty"`
}

// Issuance is how kubeadm makes certificates, under the keys of its ClusterConfiguration.
type Issuance struct {
	Algorithm  string `yaml:"encryptionAlgorithm,omitempty"`
	Validity   string `yaml:"certificateValidityPeriod,omitempty"`
	CAValidity string `yaml:"caCertificateValidityPeriod,omitempty"`
	Etcd       struct {
		Local struct {
			ServerNames []string `yaml:"serverCertSANs,omitempty"`
			PeerNames   []string `yaml:"peerCertSANs,omitempty"`
		} `yaml:"local,omitempty"`
	} `yaml:"etcd,omitempty"`
}

// Login is how the nodes' containerd gets into a registry.
type Login struct {
	Registry   string `yaml:"registry"`
	Username   string `yaml:"username,omitempty"`
	Password   string `yaml:"password,omitempty"`
	SkipVerify bool   `yaml:"skipVerify,omitempty"`
	Trust      Trust  `yaml:"trust,omitempty"`
}

// Trust holds the texts of a client's PEM files.
type Trust struct {
	CA   string `yaml:"ca,omitempty"`
	Cert string `yaml:"cert,omitempty"`
	Key  string `yaml:"key,omitempty"`
}

// Text returns the stored form.
func (o Origin) Text() (string, error) {
	o.Format = format
	text, err := yaml.Marshal(o)
	return string(text), err
}

// Parse reads the stored form.
func Parse(text string) (*Origin, error) {
	var head struct{ Format int }
	if err := yaml.Unmarshal([]byte(text), &head); err == nil && head.Format > format {
		return nil, refusal.New("A newer kk wrote it: use that version or a later one.",
			"the record of the cluster's adoption has format %d, and this kk knows only format %d", head.Format, format)
	}
	var o Origin
	// The library's words may quote a password.
	if yaml.Unmarshal([]byte(text), &o) != nil || o.Format < 1 {
		return nil, fmt.Errorf("the record of the cluster's adoption is damaged\n  Remove /var/lib/kubekeel on this host, and run kk adopt again.")
	}
	return &o, nil
}

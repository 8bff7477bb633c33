package config

import "time"

// ProxyMode is kube-proxy's mode.
type ProxyMode string

// The proxy modes.
const (
	ProxyIPTables ProxyMode = "iptables"
	ProxyIPVS     ProxyMode = "ipvs"
	ProxyNFTables ProxyMode = "nftables"
)

// ContainerManager is the container runtime.
type ContainerManager string

// Containerd is the runtime that kk installs.
const Containerd ContainerManager = "containerd"

// Docker is that of a cluster which another tool has built; see [Options.MayBeAdopted].
const Docker ContainerManager = "docker"

// Kubernetes is the kubernetes section.
type Kubernetes struct {
	// Version is vX.Y.Z, or empty when the file is silent: a live cluster's
	// version then wins, then the artifact's, then [DefaultKubernetesVersion].
	Version                  string           `yaml:"version"`
	ClusterName              string           `yaml:"clusterName" default:"cluster.local" check:"domain"`
	DNSDomain                string           `yaml:"dnsDomain" default:"cluster.local" check:"domain"`
	ContainerManager         ContainerManager `yaml:"containerManager" default:"containerd"`
	ContainerRuntimeEndpoint string           `yaml:"containerRuntimeEndpoint" default:"unix:///run/containerd/containerd.sock" check:"socket"`
	DisableKubeProxy         bool             `yaml:"disableKubeProxy"`
	// ProxyMode is empty when the file is silent.
	ProxyMode              ProxyMode       `yaml:"proxyMode"`
	MasqueradeAll          bool            `yaml:"masqueradeAll"`
	MaxPods                int             `yaml:"maxPods" default:"110" min:"1"`
	PodPidsLimit           int             `yaml:"podPidsLimit" default:"10000" min:"-1"`
	NodeCIDRMaskSize       int             `yaml:"nodeCidrMaskSize" default:"24" min:"1" max:"30"`
	NodeCIDRMaskSizeIPv6   int             `yaml:"nodeCidrMaskSizeIPv6" default:"120" min:"1" max:"126"`
	APIServerCertExtraSANs []string        `yaml:"apiserverCertExtraSans" check:"san"`
	AutoRenewCerts         bool            `yaml:"autoRenewCerts"`
	NodeLocalDNS           bool            `yaml:"nodelocaldns" default:"true"`
	APIServerArgs          []Arg           `yaml:"apiserverArgs"`
	ControllerManagerArgs  []Arg           `yaml:"controllerManagerArgs"`
	SchedulerArgs          []Arg           `yaml:"schedulerArgs"`
	KubeletArgs            []Arg           `yaml:"kubeletArgs"`
	FeatureGates           map[string]bool `yaml:"featureGates" keys:"word"`
	KubeletConfiguration   Object          `yaml:"kubeletConfiguration"`
	KubeProxyConfiguration Object          `yaml:"kubeProxyConfiguration"`
	Audit                  Toggle          `yaml:"audit"`
	Profile                Profile         `yaml:"profile"`
	// KubeletDataDir is also among KubeletArgs, as root-dir.
	KubeletDataDir string `yaml:"kubeletDataDir" check:"path"`
	EncryptSecrets bool   `yaml:"encryptSecrets"`
	// These two are files on the workstation.
	AuthenticationConfigFile string             `yaml:"authenticationConfigFile" check:"local"`
	AdmissionConfigFile      string             `yaml:"admissionConfigFile" check:"local"`
	ControlPlaneFiles        []ControlPlaneFile `yaml:"controlPlaneFiles"`
}

// Profile is a set of settings that meets a standard.
type Profile string

// ProfileCIS meets the automated controls of the CIS Kubernetes Benchmark.
const ProfileCIS Profile = "cis"

// Toggle is the audit section.
type Toggle struct {
	Enabled bool `yaml:"enabled"`
	// PolicyFile is on the workstation.
	PolicyFile string `yaml:"policyFile" check:"local"`
}

// ControlPlaneFile is a file of the workstation's that every control plane gets.
type ControlPlaneFile struct {
	Src  string `yaml:"src" check:"local"`
	Dest string `yaml:"dest" check:"path"`
}

// Arg is a command-line flag. Name has no leading dashes; a flag written
// without a value has the Value "true".
type Arg struct {
	Name, Value string
}

// EnvVar is an environment variable.
type EnvVar struct {
	Name, Value string
}

// EtcdType says who runs etcd.
type EtcdType string

// The etcd types.
const (
	EtcdKubeKey  EtcdType = "kubekey"  // a systemd service on the etcd hosts
	EtcdKubeadm  EtcdType = "kubeadm"  // static pods on the control-plane hosts
	EtcdExternal EtcdType = "external" // the user's own
)

// Etcd is the etcd section. A zero number leaves etcd's own default.
type Etcd struct {
	Type     EtcdType     `yaml:"type" default:"kubekey"`
	External ExternalEtcd `yaml:"external"`
	Port     int          `yaml:"port" default:"2379" min:"1" max:"65535"`
	PeerPort int          `yaml:"peerPort" default:"2380" min:"1" max:"65535"`
	DataDir  string       `yaml:"dataDir" default:"/var/lib/etcd" check:"path"`
	// ExtraArgs are etcd's environment; an item --some-flag=x is read as ETCD_SOME_FLAG=x.
	ExtraArgs               []EnvVar      `yaml:"extraArgs"`
	HeartbeatInterval       time.Duration `yaml:"heartbeatInterval" default:"250" unit:"ms" min:"1"`
	ElectionTimeout         time.Duration `yaml:"electionTimeout" default:"5000" unit:"ms" min:"1"`
	SnapshotCount           int           `yaml:"snapshotCount" default:"10000"`
	AutoCompactionRetention time.Duration `yaml:"autoCompactionRetention" default:"8" unit:"h"`
	Metrics                 string        `yaml:"metrics" default:"basic"`
	QuotaBackendBytes       int64         `yaml:"quotaBackendBytes"`
	MaxRequestBytes         int64         `yaml:"maxRequestBytes"`
	MaxSnapshots            int           `yaml:"maxSnapshots"`
	MaxWALs                 int           `yaml:"maxWals"`
	LogLevel                string        `yaml:"logLevel"`
	BackupDir               string        `yaml:"backupDir" default:"/var/backups/kube_etcd" check:"path"`
	BackupPeriod            time.Duration `yaml:"backupPeriod" default:"1440" unit:"m" min:"1"`
	KeepBackupNumber        int           `yaml:"keepBackupNumber" default:"5" min:"1"`
	// BackupScript is a folder.
	BackupScript string `yaml:"backupScript" default:"/usr/local/bin/kube-scripts" check:"path"`
}

// ExternalEtcd locates the user's own etcd. The files are on the workstation.
type ExternalEtcd struct {
	Endpoints []string `yaml:"endpoints" check:"url"`
	CAFile    string   `yaml:"caFile" check:"local"`
	CertFile  string   `yaml:"certFile" check:"local"`
	KeyFile   string   `yaml:"keyFile" check:"local"`
}

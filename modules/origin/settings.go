package origin

import "github.com/kubekeel/kubekeel/runtime/config"

// Settings are those of a Cluster file's spec that can be read off a running cluster, under the same keys.
type Settings struct {
	Endpoint   Endpoint   `yaml:"controlPlaneEndpoint"`
	Kubernetes Kubernetes `yaml:"kubernetes"`
	Etcd       Etcd       `yaml:"etcd"`
	Network    Network    `yaml:"network"`
	DNS        DNS        `yaml:"dns,omitempty"`
	Registry   Registry   `yaml:"registry,omitempty"`
}

// Endpoint is the section controlPlaneEndpoint.
type Endpoint struct {
	Balancer    config.EndpointMode `yaml:"internalLoadbalancer,omitempty"`
	Domain      string              `yaml:"domain,omitempty"`
	Address     string              `yaml:"address,omitempty"`
	Port        int                 `yaml:"port"`
	ExternalDNS bool                `yaml:"externalDNS,omitempty"`
}

// Kubernetes is the section of that name. Flags are NAME=VALUE.
type Kubernetes struct {
	Version                string           `yaml:"version"`
	ClusterName            string           `yaml:"clusterName"`
	DNSDomain              string           `yaml:"dnsDomain"`
	RuntimeEndpoint        string           `yaml:"containerRuntimeEndpoint,omitempty"`
	DisableKubeProxy       bool             `yaml:"disableKubeProxy,omitempty"`
	ProxyMode              config.ProxyMode `yaml:"proxyMode,omitempty"`
	MasqueradeAll          bool             `yaml:"masqueradeAll,omitempty"`
	MaxPods                int              `yaml:"maxPods"`
	PodPidsLimit           int              `yaml:"podPidsLimit"`
	NodeMask               int              `yaml:"nodeCidrMaskSize"`
	NodeMaskIPv6           int              `yaml:"nodeCidrMaskSizeIPv6,omitempty"`
	AutoRenewCerts         bool             `yaml:"autoRenewCerts"`
	NodeLocalDNS           bool             `yaml:"nodelocaldns"`
	ExtraNames             []string         `yaml:"apiserverCertExtraSans,omitempty"`
	FeatureGates           map[string]bool  `yaml:"featureGates,omitempty"`
	APIServerArgs          []string         `yaml:"apiserverArgs,omitempty"`
	ControllerManagerArgs  []string         `yaml:"controllerManagerArgs,omitempty"`
	SchedulerArgs          []string         `yaml:"schedulerArgs,omitempty"`
	KubeletArgs            []string         `yaml:"kubeletArgs,omitempty"`
	KubeletConfiguration   config.Object    `yaml:"kubeletConfiguration,omitempty"`
	KubeProxyConfiguration config.Object    `yaml:"kubeProxyConfiguration,omitempty"`
}

// Etcd is the section of that name. All its tuning is in ExtraArgs, as ETCD_NAME=VALUE.
type Etcd struct {
	Type     config.EtcdType `yaml:"type"`
	External struct {
		Endpoints []string `yaml:"endpoints,omitempty"`
	} `yaml:"external,omitempty"`
	Port      int      `yaml:"port,omitempty"`
	PeerPort  int      `yaml:"peerPort,omitempty"`
	DataDir   string   `yaml:"dataDir,omitempty"`
	ExtraArgs []string `yaml:"extraArgs,omitempty"`
	BackupDir string   `yaml:"backupDir,omitempty"`
	Backups   int      `yaml:"keepBackupNumber,omitempty"`
}

// Network is the section of that name.
type Network struct {
	Plugin   config.NetworkPlugin `yaml:"plugin"`
	Pods     string               `yaml:"kubePodsCIDR,omitempty"`
	Services string               `yaml:"kubeServiceCIDR"`
}

// DNS is the section of that name.
type DNS struct {
	ClusterIP    string `yaml:"clusterIP,omitempty"`
	KeepKubeDNS  *bool  `yaml:"keepKubeDNSService,omitempty"`
	NodeEtcHosts string `yaml:"nodeEtcHosts,omitempty"`
}

// Registry is the section of that name, without its logins.
type Registry struct {
	Private       string                         `yaml:"privateRegistry,omitempty"`
	Namespace     string                         `yaml:"namespaceOverride,omitempty"`
	Mirrors       []string                       `yaml:"registryMirrors,omitempty"`
	Insecure      []string                       `yaml:"insecureRegistries,omitempty"`
	RemoteMirrors map[string]config.RemoteMirror `yaml:"remoteMirrors,omitempty"`
	DataDir       string                         `yaml:"containerdDataDir,omitempty"`
}

package config

// Manifest is a Manifest file as understood: what goes into an artifact.
type Manifest struct {
	Name                    string            `yaml:"-"`
	Arches                  []string          `yaml:"arches" default:"amd64"`
	OperatingSystems        []OperatingSystem `yaml:"operatingSystems"`
	KubernetesDistributions []Distribution    `yaml:"kubernetesDistributions"`
	Components              Components        `yaml:"components"`
	Images                  []string          `yaml:"images" check:"image"`
	Registry                ManifestRegistry  `yaml:"registry"`
	// Checksums pins downloads: a URL, or its last part, to a SHA-256 in lower-case hex.
	Checksums map[string]string `yaml:"checksums" keys:"argument" check:"sha256"`
	Warnings  []Problem         `yaml:"-"`
	// Dir is the file's folder. Paths are already resolved against it.
	Dir string `yaml:"-"`
}

// OperatingSystem names an OS and says where its packages are.
type OperatingSystem struct {
	Arch       string     `yaml:"arch" default:"amd64"`
	Type       string     `yaml:"type" default:"linux"`
	ID         string     `yaml:"id" check:"word"`
	Version    string     `yaml:"version" check:"word"`
	OSImage    string     `yaml:"osImage"`
	Repository Repository `yaml:"repository"`
}

// Repository is a source of OS packages.
type Repository struct {
	// Packages are .deb and .rpm files: folders and files on the workstation, or URLs.
	Packages []string `yaml:"packages" check:"source"`
	ISO      ISO      `yaml:"iso"`
}

// ISO locates a package ISO.
type ISO struct {
	LocalPath string `yaml:"localPath" check:"local"`
	URL       string `yaml:"url" check:"url"`
	Checksum  string `yaml:"checksum" check:"sha256"`
}

// Distribution is one Kubernetes version to bundle.
type Distribution struct {
	Type    string `yaml:"type" default:"kubernetes"`
	Version string `yaml:"version"`
}

// Components holds the versions of everything beside Kubernetes.
type Components struct {
	Helm              Component          `yaml:"helm"`
	CNI               Component          `yaml:"cni"`
	Etcd              Component          `yaml:"etcd"`
	Runc              Component          `yaml:"runc"`
	MetalLB           Component          `yaml:"metallb"`
	Calico            Component          `yaml:"calico"`
	Flannel           Component          `yaml:"flannel"`
	Cilium            Component          `yaml:"cilium"`
	DockerRegistry    Component          `yaml:"docker-registry"`
	ContainerRuntimes []ContainerRuntime `yaml:"containerRuntimes"`
}

// Component is one program or chart.
type Component struct {
	// Version is as written, with or without a leading v; empty when the file is silent.
	Version string `yaml:"version" check:"word"`
}

// ContainerRuntime is a container runtime to bundle.
type ContainerRuntime struct {
	Type    ContainerManager `yaml:"type"`
	Version string           `yaml:"version" check:"word"`
}

// ManifestRegistry holds the logins for pulling images.
type ManifestRegistry struct {
	Auths map[string]RegistryAuth `yaml:"auths" keys:"registry"`
}

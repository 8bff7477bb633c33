package config

import (
	"strings"

	"github.com/kubekeel/kubekeel/runtime/secret"
)

// Registry is the registry section.
type Registry struct {
	Type string `yaml:"type"`
	// PrivateRegistry is host[:port][/path].
	PrivateRegistry    string           `yaml:"privateRegistry" check:"registry"`
	NamespaceOverride  string           `yaml:"namespaceOverride" check:"imagePath"`
	NamespaceRewrite   NamespaceRewrite `yaml:"namespaceRewrite"`
	RegistryMirrors    []string         `yaml:"registryMirrors" check:"mirror"`
	InsecureRegistries []string         `yaml:"insecureRegistries" check:"insecureRegistry"`
	// RemoteMirrors and Auths are keyed by registry: host[:port][/path].
	RemoteMirrors     map[string]RemoteMirror `yaml:"remoteMirrors" keys:"registry"`
	Auths             map[string]RegistryAuth `yaml:"auths" keys:"registry"`
	ContainerdDataDir string                  `yaml:"containerdDataDir" default:"/var/lib/containerd" check:"path"`
	RegistryDataDir   string                  `yaml:"registryDataDir" default:"/mnt/registry" check:"path"`
}

// NamespaceRewrite changes the namespaces of images.
type NamespaceRewrite struct {
	Policy string   `yaml:"policy"`
	Src    []string `yaml:"src" check:"imagePath"`
	Dest   string   `yaml:"dest" check:"imagePath"`
}

// RemoteMirror is the mirror of one registry.
type RemoteMirror struct {
	Endpoint string `yaml:"endpoint" check:"mirror"`
}

// RegistryAuth says how to log in to a registry and trust it. The files are on the workstation.
type RegistryAuth struct {
	Username string       `yaml:"username"`
	Password secret.Value `yaml:"password"`
	// CertsPath is a folder of *.crt, *.cert and *.key files.
	CertsPath     string `yaml:"certsPath" check:"local"`
	CAFile        string `yaml:"caFile" check:"local"`
	CertFile      string `yaml:"certFile" check:"local"`
	KeyFile       string `yaml:"keyFile" check:"local"`
	SkipTLSVerify bool   `yaml:"skipTLSVerify"`
	// PlainHTTP implies SkipTLSVerify.
	PlainHTTP bool `yaml:"plainHTTP"`
}

// Rename returns the name under which the cluster pulls image. Without a
// private registry that is image itself.
func (r Registry) Rename(image string) string {
	if r.PrivateRegistry == "" || strings.HasPrefix(image, r.PrivateRegistry+"/") {
		return image
	}
	namespace, name := splitImage(image)
	switch {
	case r.NamespaceOverride != "":
		namespace = r.NamespaceOverride
	case r.NamespaceRewrite.Policy != "":
		namespace = r.NamespaceRewrite.apply(namespace)
	}
	if namespace == "" {
		return r.PrivateRegistry + "/" + name
	}
	return r.PrivateRegistry + "/" + namespace + "/" + name
}

// splitImage drops an image's registry and returns the rest, cut at its last slash.
func splitImage(image string) (namespace, name string) {
	host, path, found := strings.Cut(image, "/")
	if !found || (!strings.ContainsAny(host, ".:") && host != "localhost") {
		host, path = "docker.io", image
	}
	if i := strings.LastIndexByte(path, '/'); i >= 0 {
		return path[:i], path[i+1:]
	}
	if host == "docker.io" {
		return "library", path
	}
	return "", path
}

func (n NamespaceRewrite) apply(namespace string) string {
	for _, src := range n.Src {
		if strings.Contains(namespace, src) {
			return strings.ReplaceAll(namespace, src, n.Dest)
		}
	}
	return strings.TrimSuffix(n.Dest+"/"+namespace, "/")
}

package client

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/secret"
)

// Access is what auths and insecureRegistries together say about one registry.
// The files are on the workstation.
type Access struct {
	Username          string
	Password          secret.Value
	CAFiles           []string
	CertFile, KeyFile string
	SkipTLSVerify     bool
	// PlainHTTP says that there is no TLS, and AllowHTTP that there may be none.
	PlainHTTP, AllowHTTP bool
}

// AccessTo returns the settings for host[:port][/path]. The longest key wins.
func AccessTo(settings config.Registry, repository string) (Access, error) {
	var key string
	for candidate := range settings.Auths {
		if within(repository, candidate) && len(candidate) > len(key) {
			key = candidate
		}
	}
	auth := settings.Auths[key]
	insecure := slices.ContainsFunc(settings.InsecureRegistries, func(entry string) bool { return within(repository, entry) })
	a := Access{
		Username: auth.Username, Password: auth.Password, CertFile: auth.CertFile, KeyFile: auth.KeyFile,
		PlainHTTP: auth.PlainHTTP, AllowHTTP: auth.PlainHTTP || insecure, SkipTLSVerify: auth.SkipTLSVerify || auth.PlainHTTP || insecure,
	}
	if auth.CAFile != "" {
		a.CAFiles = []string{auth.CAFile}
	}
	if auth.CertsPath == "" {
		return a, nil
	}
	entries, err := os.ReadDir(auth.CertsPath)
	if err != nil {
		return Access{}, fmt.Errorf("registry.auths.%s.certsPath: %w", key, err)
	}
	for _, entry := range entries {
		switch path := filepath.Join(auth.CertsPath, entry.Name()); {
		case filepath.Ext(path) == ".crt":
			a.CAFiles = append(a.CAFiles, path)
		case filepath.Ext(path) == ".cert" && a.CertFile == "":
			a.CertFile, a.KeyFile = path, strings.TrimSuffix(path, ".cert")+".key"
		}
	}
	return a, nil
}

var dockerHub = []string{"docker.io", "index.docker.io", "index.docker.io/v1", "registry-1.docker.io"}

// within reports whether a repository falls under a registry, a path in one, or a CIDR.
func within(repository, entry string) bool {
	host, _, _ := strings.Cut(repository, "/")
	if network, err := netip.ParsePrefix(entry); err == nil {
		address, err := netip.ParseAddr(Hostname(host))
		return err == nil && network.Contains(address)
	}
	return strings.HasPrefix(repository+"/", entry+"/") || (host == "docker.io" && slices.Contains(dockerHub, entry))
}

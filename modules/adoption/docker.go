package adoption

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
)

const dockerConfigPath, dockerLoginsPath, dockerCertsDir = "/etc/docker/daemon.json", "/root/.docker/config.json", "/etc/docker/certs.d/"

// carryDocker takes Docker's mirrors, logins and CAs into the registry section. What cannot be read, Docker has not used either.
func (d *Description) carryDocker(h *Host) {
	var daemon struct {
		Mirrors  []string `json:"registry-mirrors"`
		Insecure []string `json:"insecure-registries"`
	}
	var client struct {
		Auths map[string]struct{ Auth string }
	}
	_, _ = json.Unmarshal([]byte(h.Named[dockerConfigPath]), &daemon), json.Unmarshal([]byte(h.Named[dockerLoginsPath]), &client)
	r := &d.Settings.Registry
	for _, url := range daemon.Mirrors {
		addOnce(&r.Mirrors, url)
	}
	for _, name := range daemon.Insecure {
		addOnce(&r.Insecure, name)
	}
	for _, name := range slices.Sorted(maps.Keys(client.Auths)) {
		registry := name
		if strings.Contains(name, "index.docker.io") {
			registry = dockerHub
		}
		d.carryLogin(h, registry, setting{[]string{"auth"}, client.Auths[name].Auth})
	}
	for _, file := range h.DockerCerts {
		key := map[string]string{".crt": "ca_file", ".cert": "cert_file", ".key": "key_file"}[path.Ext(file)]
		d.carryLogin(h, path.Dir(strings.TrimPrefix(file, dockerCertsDir)), setting{[]string{key}, file})
	}
}

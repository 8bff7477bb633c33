package containerd

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/runtime/secret"
	"github.com/kubekeel/kubekeel/templates"
)

const (
	// containerd reads certsDir at each pull, so a change there needs no restart.
	certsDir = "/etc/containerd/certs.d"
	// RegistryScope sets these files apart, so that those no longer wanted can be found.
	RegistryScope = "containerd/registries"
	dockerHub     = "docker.io"
)

// Registries writes each registry's mirrors and trust, and removes what the file no longer has.
func (cr Runtime) Registries() action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		own, err := cr.stock.RegistryCertificate(ctx, h.Runtime())
		if err != nil {
			return action.Plan{}, err
		}
		files, err := registryFiles(cr.want.Registry, own)
		if err != nil {
			return action.Plan{}, action.Permanent(err)
		}
		stale, err := h.Conn().Installed(ctx, RegistryScope)
		if err != nil {
			return action.Plan{}, err
		}
		stale = slices.DeleteFunc(stale, func(p string) bool {
			return slices.ContainsFunc(files, func(c action.Copy) bool { return c.Dest == p })
		})
		if err := hideOldLogins(ctx, h, files); err != nil {
			return action.Plan{}, err
		}
		plan, err := files.Plan(ctx, h)
		if err != nil || len(stale) == 0 {
			return plan, err
		}
		return action.Change(plan.Diff+"remove "+strings.Join(stale, "\nremove ")+"\n", func(ctx context.Context) error {
			if err := action.Do(ctx, h, files); err != nil {
				return err
			}
			return h.Conn().Remove(ctx, stale...)
		}), nil
	})
}

// hideOldLogins keeps a login that has left the file out of the diffs: the files that only root may read.
func hideOldLogins(ctx context.Context, h *runtime.Host, files action.Copies) error {
	queries := make([]remote.Query, len(files))
	for i, f := range files {
		queries[i].Path = f.Dest
	}
	found, err := h.Conn().Stat(ctx, queries...)
	for i, old := range found {
		files[i].Secret = files[i].Secret || (old.Exists && old.Mode.Perm() == 0o600)
	}
	return err
}

// endpoint is a registry or a mirror in a hosts.toml.
type endpoint struct {
	URL        string
	SkipVerify bool
	CAs        []string
	// Clients are pairs of certificate and key.
	Clients [][2]string
	// Login is the value of an Authorization header. containerd also shows it to the registry's token server.
	Login secret.Value
}

// registryFiles takes the certificate of the registry that kk installed, if any.
func registryFiles(r config.Registry, own []byte) (action.Copies, error) {
	var files action.Copies
	trust := map[string]endpoint{}
	for _, name := range r.InsecureRegistries {
		trust[hostOf(name)] = endpoint{SkipVerify: true}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Auths)) {
		e, certs, err := trustOf(hostOf(name), r.Auths[name])
		if err != nil {
			return nil, fmt.Errorf("registry.auths.%s: %w", name, err)
		}
		e.SkipVerify = e.SkipVerify || trust[hostOf(name)].SkipVerify
		// containerd knows one login for a host, whatever the path.
		if earlier := trust[hostOf(name)].Login; !earlier.IsZero() {
			e.Login = earlier
		}
		trust[hostOf(name)], files = e, append(files, certs...)
	}
	if name := hostOf(r.PrivateRegistry); own != nil {
		e, dest := trust[name], path.Join(certsDir, name, "kk-registry.crt")
		e.CAs = append(e.CAs, dest)
		trust[name], files = e, append(files, action.Copy{Source: action.Bytes(own), Dest: dest, Mode: 0o644, Scope: RegistryScope})
	}
	mirrors := mirrorsOf(r)
	names := slices.AppendSeq(slices.Collect(maps.Keys(trust)), maps.Keys(mirrors))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		data := struct {
			Server  endpoint
			Mirrors []endpoint
		}{Server: trust[name]}
		if data.Server.URL == "" {
			data.Server.URL = "https://" + apiHost(name)
		}
		for _, url := range mirrors[name] {
			mirror := trust[hostOf(url)]
			mirror.URL = url
			data.Mirrors = append(data.Mirrors, mirror)
		}
		file := action.Template{Template: templates.RegistryHosts, Data: data, Dest: path.Join(certsDir, name, "hosts.toml"), Mode: 0o644, Scope: RegistryScope}.Copy()
		if slices.ContainsFunc(append(data.Mirrors, data.Server), func(e endpoint) bool { return !e.Login.IsZero() }) {
			file.Mode, file.Secret = 0o600, true
		}
		files = append(files, file)
	}
	return files, nil
}

// mirrorsOf returns, for each registry, the URLs to try before its own.
func mirrorsOf(r config.Registry) map[string][]string {
	mirrors := map[string][]string{}
	add := func(registry, url string) {
		if !strings.Contains(url, "://") {
			url = "https://" + url
		}
		if !slices.Contains(mirrors[registry], url) {
			mirrors[registry] = append(mirrors[registry], url)
		}
	}
	for _, url := range r.RegistryMirrors {
		add(dockerHub, url)
	}
	for _, name := range slices.Sorted(maps.Keys(r.RemoteMirrors)) {
		add(hostOf(name), r.RemoteMirrors[name].Endpoint)
	}
	// As for Docker, insecure means either an unchecked certificate or plain HTTP.
	for _, name := range r.InsecureRegistries {
		add(hostOf(name), "http://"+hostOf(name))
	}
	return mirrors
}

// trustOf returns how to trust a registry, and the files that this refers to.
func trustOf(registry string, auth config.RegistryAuth) (e endpoint, files action.Copies, err error) {
	e.SkipVerify = auth.SkipTLSVerify
	if auth.Username != "" {
		e.Login = secret.New("Basic " + base64.StdEncoding.EncodeToString([]byte(auth.Username+":"+auth.Password.Reveal())))
	}
	if auth.PlainHTTP {
		e.URL = "http://" + registry
	}
	send := func(source, name string, private bool) string {
		c := action.Copy{Source: action.LocalFile(source), Dest: path.Join(certsDir, registry, name), Mode: 0o644, Scope: RegistryScope}
		if private {
			c.Mode, c.Secret = 0o600, true
		}
		files = append(files, c)
		return c.Dest
	}
	if auth.CAFile != "" {
		e.CAs = append(e.CAs, send(auth.CAFile, "kk-ca.crt", false))
	}
	if auth.CertFile != "" {
		e.Clients = append(e.Clients, [2]string{send(auth.CertFile, "kk-client.cert", false), send(auth.KeyFile, "kk-client.key", true)})
	}
	if auth.CertsPath == "" {
		return e, files, nil
	}
	entries, err := os.ReadDir(auth.CertsPath)
	for _, entry := range entries {
		name := entry.Name()
		switch source := filepath.Join(auth.CertsPath, name); filepath.Ext(name) {
		case ".crt":
			e.CAs = append(e.CAs, send(source, name, false))
		case ".cert":
			key := strings.TrimSuffix(name, ".cert") + ".key"
			e.Clients = append(e.Clients, [2]string{send(source, name, false), send(filepath.Join(auth.CertsPath, key), key, true)})
		}
	}
	return e, files, err
}

// hostOf returns the host and port of a registry's name or URL.
func hostOf(name string) string {
	if _, rest, ok := strings.Cut(name, "://"); ok {
		name = rest
	}
	host, _, _ := strings.Cut(name, "/")
	return host
}

// apiHost returns the host that really answers for a registry.
func apiHost(registry string) string {
	if registry == dockerHub {
		return "registry-1.docker.io"
	}
	return registry
}

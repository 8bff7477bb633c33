package origin

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/secret"
)

func (f *Filling) registry(live Registry) {
	r := &f.Registry
	if !f.States("registry.privateRegistry") && f.holds("registry", "privateRegistry") {
		r.PrivateRegistry = live.Private
		prefer(f, "registry.namespaceOverride", &r.NamespaceOverride, live.Namespace)
	} else {
		f.states("registry", "privateRegistry")
	}
	r.RegistryMirrors = f.union("registry.registryMirrors", r.RegistryMirrors, live.Mirrors)
	r.InsecureRegistries = f.union("registry.insecureRegistries", r.InsecureRegistries, live.Insecure)
	r.RemoteMirrors = byRegistry(f, "registry.remoteMirrors", r.RemoteMirrors, live.RemoteMirrors)
	logins := map[string]config.RegistryAuth{}
	for _, l := range f.origin.Logins {
		logins[l.Registry] = config.RegistryAuth{Username: l.Username, Password: secret.New(l.Password), SkipTLSVerify: l.SkipVerify}
	}
	r.Auths = byRegistry(f, "registry.auths", r.Auths, logins)
}

func byRegistry[V any](f *Filling, key string, file, live map[string]V) map[string]V {
	all := map[string]V{}
	for _, name := range slices.Sorted(maps.Keys(file)) {
		f.states(key, name)
		all[name] = file[name]
	}
	for name, value := range live {
		if f.holds(key, name) {
			all[name] = value
		}
	}
	return all
}

// Unpack writes the certificates that hold into a folder on the workstation, where the file's own would be, and names them.
func (f *Filling) Unpack(dir string) error {
	for _, l := range f.origin.Logins {
		if auth := f.Registry.Auths[l.Registry]; f.holds("registry.auths", l.Registry) {
			folder := filepath.Join(dir, "registry-"+strings.NewReplacer("/", "_", ":", "_").Replace(l.Registry))
			if err := l.Trust.unpack(folder, &auth.CAFile, &auth.CertFile, &auth.KeyFile); err != nil {
				return err
			}
			f.Registry.Auths[l.Registry] = auth
		}
	}
	e := &f.Etcd.External
	return f.origin.EtcdClient.unpack(filepath.Join(dir, "etcd"), &e.CAFile, &e.CertFile, &e.KeyFile)
}

func (t Trust) unpack(dir string, ca, cert, key *string) error {
	write := func(path *string, name, text string) error {
		if text == "" || *path != "" {
			return nil
		}
		*path = filepath.Join(dir, name)
		return cmp.Or(os.MkdirAll(dir, 0o700), os.WriteFile(*path, []byte(text), 0o600))
	}
	return cmp.Or(write(ca, "ca.crt", t.CA), write(cert, "client.crt", t.Cert), write(key, "client.key", t.Key))
}

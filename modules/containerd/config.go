package containerd

import (
	"maps"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime/secret"
	"github.com/kubekeel/kubekeel/templates"
)

type settings struct {
	Root, Socket, Pause, Runc, Certs string
	Unprivileged                     bool
	Logins                           []login
}

type login struct {
	Registry, Username string
	Password           secret.Value
}

func configFiles(s *cluster.State, unprivileged bool) action.Copies {
	data := settings{
		Root: s.Registry.ContainerdDataDir, Socket: s.Socket(), Pause: s.Registry.Rename(s.Versions.PauseImage()),
		Runc: s.ProgramPath("runc"), Certs: certsDir, Unprivileged: unprivileged,
	}
	for _, name := range slices.Sorted(maps.Keys(s.Registry.Auths)) {
		auth, registry := s.Registry.Auths[name], apiHost(hostOf(name))
		// containerd knows one login for a host, whatever the path.
		if auth.Username != "" && !slices.ContainsFunc(data.Logins, func(l login) bool { return l.Registry == registry }) {
			data.Logins = append(data.Logins, login{Registry: registry, Username: auth.Username, Password: auth.Password})
		}
	}
	return action.Copies{
		action.Template{Template: templates.ContainerdUnit, Data: data, Dest: unitPath, Mode: 0o644, Scope: cluster.ContainerdScope}.Copy(),
		action.Template{Template: templates.ContainerdConfig, Data: data, Dest: configPath, Mode: 0o600, Scope: cluster.ContainerdScope, Secret: len(data.Logins) > 0}.Copy(),
	}
}

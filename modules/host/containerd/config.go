package containerd

import (
	"bytes"
	"context"
	"regexp"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/effect"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/templates"
)

type settings struct {
	// Format is the version of the config's layout.
	Format                           int
	Root, Socket, Pause, Runc, Certs string
	Unprivileged, Unproxied, SELinux bool
	// ProxyFile is empty without system.proxy.
	ProxyFile string
}

// configure writes the unit and the config for the containerd that the host has.
func (cr Runtime) configure(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	version, err := cr.installedVersion(ctx, h)
	if err != nil {
		return action.Plan{}, err
	}
	write, err := planHidingLogins(ctx, h, configFiles(cr.want, version, cr.want.Found.Host(h.Name)))
	if err == nil && write.Apply != nil && cr.want.System.Proxy.IsZero() {
		write = roll.InOrder(write, action.Change("", func(ctx context.Context) error { return h.Conn().Remove(ctx, proxyPath) }))
	}
	if err != nil || write.Apply == nil || !cr.want.InService(h) {
		return write, err
	}
	effect.Announce(ctx, effect.Restart("containerd"), h.Name)
	return cr.roll.Plan(h, cr.part, write), nil
}

// planHidingLogins shows no diff of a config that has logins, as the first release wrote them, whatever the file says now.
func planHidingLogins(ctx context.Context, h *runtime.Host, files action.Copies) (action.Plan, error) {
	shown, err := files.Plan(ctx, h)
	if err != nil || shown.Apply == nil {
		return shown, err
	}
	old, err := cluster.ReadFiles(ctx, h, configPath)
	if err != nil {
		return action.Plan{}, err
	}
	if !bytes.Contains(old[0], []byte("registry.configs")) {
		return shown, nil
	}
	for i, f := range files {
		files[i].Secret = f.Secret || f.Dest == configPath
	}
	return files.Plan(ctx, h)
}

// installedVersion asks a containerd that stays: outside an upgrade, a member keeps an older one than is on offer.
func (cr Runtime) installedVersion(ctx context.Context, h *runtime.Host) (string, error) {
	if slices.ContainsFunc(cr.stock.Lacks(h, artifact.KindProgram), func(i artifact.Item) bool { return i.Name == "containerd" }) {
		return cr.want.Versions.Containerd, nil
	}
	out, err := h.Run(ctx, remote.Command{Args: []string{cluster.ContainerdPath, "--version"}})
	return versionNumber.FindString(string(out.Stdout)), err
}

var versionNumber = regexp.MustCompile(`\d+\.\d+\.\d+`)

// formatFor returns the newest layout that a containerd reads. It does not start
// with a drop-in of a newer layout than the main file's.
func formatFor(version string) int {
	if v, err := cluster.Release(version); err == nil && (v.Major() > 2 || v.Minor() >= 3) {
		return 4
	}
	return 3
}

func configFiles(want plan.Cluster, version string, found survey.Host) action.Copies {
	data := settings{
		Format: formatFor(version), Root: want.Registry.ContainerdDataDir, Socket: want.Socket(), Pause: want.Registry.Rename(want.Versions.PauseImage()),
		Runc: want.ProgramPath("runc"), Certs: certsDir, Unprivileged: found.Unprivileged, SELinux: want.KeepsSELinux(),
		// One that has run with the host's proxy may need it for its pulls.
		Unproxied: found.RuntimeUnproxied || (found.UnitProxy && !found.RanKubeadm),
	}
	var files action.Copies
	if !want.System.Proxy.IsZero() {
		data.ProxyFile, files = proxyPath, action.Copies{proxyFile(want.Spec)}
	}
	return append(files,
		action.Template{Template: templates.ContainerdUnit, Data: data, Dest: unitPath, Mode: 0o644, Scope: cluster.ContainerdScope}.Copy(),
		action.Template{Template: templates.ContainerdConfig, Data: data, Dest: configPath, Mode: 0o600, Scope: cluster.ContainerdScope}.Copy(),
	)
}

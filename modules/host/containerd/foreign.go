package containerd

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Foreign describes a containerd that kk did not install, and never changes.
type Foreign struct {
	HasCtr bool
	// Version is the running server's. It is empty when none answers.
	Version string
	// CRI says that the plugin which the kubelet talks to has started.
	CRI bool
	// Config is the path of its configuration, and Stale says that it has not read that yet.
	Config string
	Stale  bool

	Sandbox                    string
	SystemdCgroup, RestrictOOM bool
	PluginDirs                 []string
	NetworkDir                 string
}

var foreignScript = sh.Read(scripts, "foreign")

// Inspect asks the host's own containerd about itself.
func Inspect(ctx context.Context, spec cluster.Spec, h *runtime.Host) (Foreign, error) {
	out, err := h.Run(ctx, remote.Command{Script: foreignScript, Args: []string{spec.Socket(), deadline.Seconds(ctx, 10*time.Second)}})
	if err != nil {
		return Foreign{}, err
	}
	return parseForeign(string(out.Stdout))
}

// cri holds the settings of containerd 1.x's one CRI plugin, which 2.x splits in two.
type cri struct {
	SandboxImage string                   `toml:"sandbox_image"`
	PinnedImages struct{ Sandbox string } `toml:"pinned_images"`
	RestrictOOM  bool                     `toml:"restrict_oom_score_adj"`
	CNI          struct {
		BinDir  string   `toml:"bin_dir"`
		BinDirs []string `toml:"bin_dirs"`
		ConfDir string   `toml:"conf_dir"`
	}
	Containerd struct {
		Default  string `toml:"default_runtime_name"`
		Runtimes map[string]struct{ Options struct{ SystemdCgroup bool } }
	}
}

func parseForeign(text string) (Foreign, error) {
	var f Foreign
	head, dump, _ := strings.Cut(text, "\n---\n")
	for line := range strings.Lines(head) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), " "); key {
		case "config":
			f.Config = value
		case "ctr":
			f.HasCtr = true
		case "stale":
			f.Stale = true
		case "version":
			f.Version = strings.TrimPrefix(value, "v")
		case "cri":
			f.CRI = true
		}
	}
	var settings struct {
		Plugins struct {
			Old     cri  `toml:"io.containerd.grpc.v1.cri"`
			Images  cri  `toml:"io.containerd.cri.v1.images"`
			Runtime *cri `toml:"io.containerd.cri.v1.runtime"`
		}
	}
	if err := toml.Unmarshal([]byte(dump), &settings); err != nil {
		return f, action.Permanent(fmt.Errorf("cannot read what containerd config dump printed: %w", err))
	}
	p := settings.Plugins
	run := cmp.Or(p.Runtime, &p.Old)
	f.Sandbox = cmp.Or(p.Images.PinnedImages.Sandbox, p.Old.SandboxImage)
	f.SystemdCgroup = run.Containerd.Runtimes[run.Containerd.Default].Options.SystemdCgroup
	f.RestrictOOM, f.PluginDirs, f.NetworkDir = run.RestrictOOM, run.CNI.BinDirs, run.CNI.ConfDir
	if run.CNI.BinDir != "" {
		f.PluginDirs = append(f.PluginDirs, run.CNI.BinDir)
	}
	return f, nil
}

// Sandbox gives kk's pause image the name that the host's own containerd asks
// for, which it could not pull in an air gap. Any pause image does the same job.
func (cr Runtime) Sandbox(hosts task.Selector) task.Task {
	return task.RemoteTask{
		Name: "sandbox", Desc: "Give the host's own containerd its pause image",
		Hosts:  hosts.Where(func(h *runtime.Host) bool { return cr.now.Host(h).ForeignContainerd != "" && !cr.want.Inherits(h) }),
		Action: aliasPause(cr.want),
	}
}

func aliasPause(want plan.Cluster) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		f, err := Inspect(ctx, want.Spec, h)
		// A digest names one image, and no other may pass for it.
		if err != nil || f.Sandbox == "" || strings.Contains(f.Sandbox, "@") {
			return action.Plan{}, err
		}
		pause := want.Registry.Rename(want.Versions.PauseImage())
		plan, err := action.Command{
			Args: []string{want.Socket(), pause, f.Sandbox, cluster.PinLabel},
			// With --skip-pull-images there is nothing to name, and the host pulls its own.
			Unless: hasAliasScript,
			Script: aliasScript,
		}.Plan(ctx, h)
		if plan.Apply != nil {
			plan.Diff = "name " + pause + " also " + f.Sandbox + "\n"
		}
		return plan, err
	})
}

var hasAliasScript = Images + sh.Read(scripts, "has-alias")

var aliasScript = Images + sh.Read(scripts, "alias")

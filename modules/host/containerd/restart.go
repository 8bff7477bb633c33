package containerd

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/health/process"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Files are those that containerd runs with, and Programs its own.
var (
	Files    = roll.Beside(configPath, unitPath, proxyPath)
	Programs = roll.Beside(cluster.ContainerdPath, cluster.ProgramPath("containerd-shim-runc-v2"), cluster.ProgramPath("ctr"), cluster.ProgramPath("runc"))
)

var servesScript = sh.Read(scripts, "serves")

// part is h's containerd. Its containers keep running while it restarts.
func (cr Runtime) part(h *runtime.Host) roll.Part {
	restart := service
	restart.State = action.Restarted
	return roll.Part{
		Name: "containerd", Processes: []process.Process{process.Containerd}, Files: Files, Programs: Programs,
		Start: func(ctx context.Context) error { return action.Do(ctx, h, restart) },
		Works: func(ctx context.Context) error {
			return action.Do(ctx, h, action.Wait{For: "containerd to answer", Timeout: time.Minute, Until: cr.serves})
		},
	}
}

func (cr Runtime) serves(ctx context.Context, h *runtime.Host) error {
	out, err := h.Run(ctx, remote.Command{Script: servesScript, Args: []string{cr.want.Socket()}})
	if amiss := strings.Fields(string(out.Stdout)); err == nil && len(amiss) > 0 {
		return action.Permanent(fmt.Errorf("containerd cannot serve the kubelet: %s\n  journalctl -u containerd says why. Look at /etc/containerd/conf.d.", strings.Join(amiss, " ")))
	}
	return err
}

// Resume finishes a restart that was interrupted.
func (cr Runtime) Resume() task.RemoteTask {
	unsettled := cluster.Nodes.Where(func(h *runtime.Host) bool { return cr.want.WasMember(h) && cr.now.Host(h).RuntimeUnsettled })
	return cr.roll.Resuming("containerd", unsettled, cr.part)
}

package containerd

import (
	"context"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime"
)

// removeData reads the data folder from kk's own config, not from a file that
// may have changed since. It empties the folder and keeps it if it is a mount point.
const removeData = `root=$(sed -n 's/^root = "\(\/.*\)"$/\1/p' "$1" 2>/dev/null)
for folder in "${root:-/var/lib/containerd}" /run/containerd; do
	findmnt -rno TARGET | grep "^$folder/" | sort -r | xargs -r umount || exit
	[ ! -d "$folder" ] || find "$folder" -xdev -mindepth 1 -maxdepth 1 \( -name 'io.containerd.*' -o -name tmpmounts -o -name runc -o -name s \) -exec rm -rf --one-file-system {} + || exit
	rmdir "$folder" 2>/dev/null
done
rmdir /opt/containerd/bin /opt/containerd/lib /opt/containerd /etc/cni/net.d /etc/cni 2>/dev/null
true`

// Remove returns the tasks that take away a containerd that kk installed, with its images.
func Remove(hosts task.Selector) []task.Task {
	installed := func(ctx context.Context, h *runtime.Host) (bool, error) {
		paths, err := h.Conn().Installed(ctx, cluster.ContainerdScope)
		return len(paths) > 0, err
	}
	return []task.Task{
		task.RemoteTask{
			Name: "stop", Desc: "Stop containerd", Hosts: hosts, Prepare: installed,
			Action: action.Service{Name: "containerd", State: action.Stopped, Enabled: new(false)},
		},
		task.RemoteTask{
			Name: "data", Desc: "Remove containerd's data", Hosts: hosts, Prepare: installed,
			Action: action.Command{Script: removeData, Args: []string{configPath}},
		},
		task.RemoteTask{Name: "registries", Desc: "Remove registry settings", Hosts: hosts, Action: action.Uninstall{Scope: registryScope}},
		task.RemoteTask{Name: "files", Desc: "Remove containerd", Hosts: hosts, Action: action.Uninstall{Scope: cluster.ContainerdScope}},
	}
}

package cluster

import (
	"path"
	"strings"
	"time"
)

const (
	// ContainerdScope is the part of a host's record that only delete --all removes.
	ContainerdScope = "containerd"
	// ContainerdPath is where kk installs containerd.
	ContainerdPath = "/usr/local/bin/containerd"
	// TransferTimeout suits a task that sends programs or images to many hosts over one slow link.
	TransferTimeout = 2 * time.Hour
)

// PinLabel keeps the kubelet from collecting an image. It is set last, so an
// image without it counts as not imported.
const PinLabel = "io.cri-containerd.pinned"

// ProgramPath returns where a program of the artifact goes on a host of kk's.
func ProgramPath(name string) string {
	if plugin, ok := strings.CutPrefix(name, "cni/"); ok {
		return path.Join("/opt/cni/bin", plugin)
	}
	if name == "runc" {
		return "/usr/local/sbin/runc"
	}
	return path.Join("/usr/local/bin", name)
}

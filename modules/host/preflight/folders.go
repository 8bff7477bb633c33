package preflight

import (
	"slices"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// folderUse is a folder that kk, the kubelet or containerd writes to.
type folderUse struct {
	path string
	// runs says that programs are started from it.
	runs bool
}

func folderUses(spec cluster.Spec, h config.Host) []folderUse {
	uses := []folderUse{{"/usr/local/bin", true}, {"/etc/systemd/system", false}, {"/var/lib/kubekeel", false}}
	if !spec.System.SkipConfigureOS {
		uses = append(uses, folderUse{"/etc/hosts", false})
	}
	if spec.RunsEtcd(h) {
		uses = append(uses, folderUse{spec.Etcd.DataDir, false})
	}
	if h.Has(config.RoleKubernetes) {
		uses = append(uses, folderUse{"/usr/local/sbin", true}, folderUse{pluginDir, true}, folderUse{spec.Registry.ContainerdDataDir, true},
			folderUse{"/etc/kubernetes", false}, folderUse{networkDir, false}, folderUse{spec.KubeletDir(), false}, folderUse{"/var/log/pods", false})
	}
	if h.Has(config.RoleControlPlane) {
		// The controller manager's pod has the kubelet make it.
		uses = append(uses, folderUse{"/usr/libexec/kubernetes/kubelet-plugins/volume/exec", false})
	}
	return uses
}

// folder is the file system on which a folder is, or will be.
type folder struct {
	writable    bool
	mount, kind string
	options     []string
}

// noOverlays are the file systems on which containerd's overlayfs cannot keep its layers.
var noOverlays = []string{"overlay", "aufs", "nfs", "nfs4", "cifs", "vfat", "exfat", "ecryptfs", "9p", "vboxsf", "fuseblk"}

func checkFolders(s scene, h *subject, f *findings) {
	var told []string
	for _, use := range folderUses(s.Spec, h.Host.Host) {
		found, known := h.folders[use.path]
		isRuntimes := use.path == s.Registry.ContainerdDataDir
		switch {
		case !known || (isRuntimes && h.survey.ForeignContainerd != ""):
		case !found.writable && !slices.Contains(told, found.mount):
			told = append(told, found.mount)
			f.fail("Mount "+found.mount+" for writing, or mount a disk there; lsattr shows a file that is immutable.", "%s cannot be written to", use.path)
		case use.runs && slices.Contains(found.options, "noexec"):
			f.fail("Mount "+found.mount+" without noexec.", "no program can be started from %s", use.path)
		case isRuntimes && slices.Contains(noOverlays, found.kind):
			f.fail("Set registry.containerdDataDir to a folder on ext4 or xfs, or mount one there.", "%s is on %s, where containerd cannot unpack images", use.path, found.kind)
		case isRuntimes && h.noFileTypes:
			f.fail("Make that file system anew with mkfs.xfs -n ftype=1, or set registry.containerdDataDir.", "%s is on an xfs with ftype=0, where containerd cannot unpack images", use.path)
		}
	}
}

// checkStart looks for what else keeps containerd or the kubelet from starting, or from running pods.
func checkStart(s scene, h *subject, f *findings) {
	for _, unit := range h.masked {
		if (unit == "etcd" && s.RunsEtcd(h.Host.Host) && s.EtcdKind().AsService()) || (unit != "etcd" && h.isNode()) {
			f.fail("Run systemctl unmask "+unit+".", "%s.service is masked", unit)
		}
	}
	if !h.isNode() {
		return
	}
	var stated struct {
		Resolvers *string `yaml:"resolvConf"`
	}
	_ = s.Kubernetes.KubeletConfiguration.Decode(&stated) // the kubelet reports a value of the wrong type
	for _, lack := range h.lacks {
		switch lack {
		case "resolv.conf":
			if stated.Resolvers == nil {
				f.fail("Make it a file, which may be empty.", "/etc/resolv.conf is missing or leads nowhere, so no pod could start")
			}
		case "kmsg":
			f.fail("In a container, link it to /dev/console, also at boot.", "/dev/kmsg is missing, so the kubelet would not start")
		case "apparmor_parser":
			const problem = "AppArmor is on and apparmor_parser is missing"
			if version := s.containerdVersion(h); needsAppArmorParser(version) {
				f.fail(h.install("apparmor"), problem+", so containerd %s could start no container", version)
			} else {
				f.warn(h.install("apparmor"), problem+", so containers run without it, and a pod that asks for a profile does not start")
			}
			s.packagesMend(f, "apparmor", false)
		default:
			f.fail("Set it on the container's machine.", "the kubelet needs the sysctl %s, which it cannot set on this host", lack)
		}
	}
}

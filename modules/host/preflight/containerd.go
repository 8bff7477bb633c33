package preflight

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

const (
	pluginDir  = "/opt/cni/bin"
	networkDir = "/etc/cni/net.d"
)

// containerdVersion is that of the containerd which will run on the host, without a v.
func (s scene) containerdVersion(h *subject) string {
	if h.foreign != nil {
		return h.foreign.Version
	}
	return strings.TrimPrefix(s.Versions.Containerd, "v")
}

// needsAppArmorParser names the releases that load a profile whenever the kernel has
// AppArmor. The others look for the parser first, and do without.
func needsAppArmorParser(version string) bool {
	var patch int
	_, err := fmt.Sscanf(version, "1.6.%d", &patch)
	return err == nil && patch < 18
}

// checkContainerd judges a containerd that kk did not install.
func checkContainerd(s scene, h *subject, f *findings) {
	c := h.foreign
	if c == nil {
		return
	}
	const orRemove = " Or remove it, and kk installs its own."
	own := "the host's own " + h.survey.ForeignContainerd
	edit := func(change string) string {
		return fmt.Sprintf("In %s, %s; then restart containerd.%s", c.Config, change, orRemove)
	}
	var major, minor int
	_, _ = fmt.Sscanf(c.Version, "%d.%d", &major, &minor) // what cannot be read counts as old
	switch {
	case !c.HasCtr:
		f.fail("Install the ctr that goes with it."+orRemove, "%s has no ctr, with which kk imports images", own)
		return
	case c.Version == "":
		f.fail("Run systemctl enable --now containerd, or set kubernetes.containerRuntimeEndpoint."+orRemove, "%s does not answer at %s", own, s.Socket())
		return
	case major < 1 || (major == 1 && minor < 6):
		f.fail("Upgrade it."+orRemove, "%s is %s, and Kubernetes needs 1.6 or later", own, c.Version)
		return
	case c.Stale:
		f.fail("Run systemctl restart containerd.", "%s has changed since containerd started, so kk cannot tell what is in force", c.Config)
		return
	case !c.CRI:
		f.fail(edit("take cri out of disabled_plugins"), "%s has no CRI, through which the kubelet runs pods", own)
		return
	}
	if !slices.ContainsFunc(c.PluginDirs, func(dir string) bool { return path.Clean(dir) == pluginDir }) {
		f.fail(edit(`set cni.bin_dir = "`+pluginDir+`"`), "%s looks for CNI plugins in %s, not in %s", own, strings.Join(c.PluginDirs, ", "), pluginDir)
	}
	if path.Clean(c.NetworkDir) != networkDir {
		f.fail(edit(`set cni.conf_dir = "`+networkDir+`"`), "%s looks for the pod network in %s, not in %s", own, c.NetworkDir, networkDir)
	}
	if h.survey.Unprivileged && !c.RestrictOOM {
		f.fail(edit("set restrict_oom_score_adj = true"), "%s would lower OOM scores, which this unprivileged host may not do", own)
	}
	switch remedy := edit("set SystemdCgroup = true in runc's options"); {
	case c.SystemdCgroup:
	case major == 1:
		// Only containerd 2 can tell the kubelet its driver.
		f.fail(remedy, "%s uses the cgroupfs driver, and the kubelet systemd's", own)
	default:
		f.warn(remedy, "%s uses the cgroupfs driver; the kubelet will too, which is less stable beside systemd", own)
	}
	r := s.Registry
	if len(r.RegistryMirrors)+len(r.InsecureRegistries)+len(r.RemoteMirrors)+len(r.Auths) > 0 || r.ContainerdDataDir != "/var/lib/containerd" {
		f.warn("Set them in "+c.Config+" yourself."+orRemove, "kk leaves %s alone, so the mirrors, logins, CAs and data folder under registry do not apply", own)
	}
}

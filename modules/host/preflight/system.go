package preflight

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/host/hostos"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

func checkOS(_ scene, h *subject, f *findings) {
	if !h.systemd {
		f.fail("Use a distribution that boots with systemd.", "systemd is not running")
	}
	if hostos.FamilyOf(h.Facts) == "" {
		f.warn("It may work, but kk installs no packages on it.", "the OS %q is not of the Debian, RHEL or SUSE family", h.Facts.OS)
	}
}

func checkArch(s scene, h *subject, f *findings) {
	arch := h.Facts.Arch
	switch {
	case arch != "amd64" && arch != "arm64":
		f.fail("Use an amd64 or arm64 host.", "kk has nothing for the architecture %s", arch)
	case h.Arch != "" && h.Arch != arch:
		f.fail("Correct the host's arch, or leave it out.", "the host is %s, and the file says %s", arch, h.Arch)
	case h.newcomer && s.artifactLacks(arch):
		f.fail("Make one with kk artifact export and "+arch+" among the arches.", "the artifact holds nothing for %s", arch)
	}
}

func (s scene) artifactLacks(arch string) bool {
	return s.stock.IsOffline() && !slices.ContainsFunc(s.stock.AtHand().Contents(), func(e artifact.Entry) bool { return e.Arch == arch })
}

// proxyMode falls back on the file when the survey was cut short.
func (s scene) proxyMode() config.ProxyMode {
	switch {
	case s.Kubernetes.DisableKubeProxy:
		return ""
	case s.ProxyMode == "":
		return s.Kubernetes.ProxyMode
	}
	return s.ProxyMode
}

func checkKernel(s scene, h *subject, f *findings) {
	if !h.isNode() {
		return
	}
	kernel := h.Facts.Kernel
	switch {
	case !cluster.KernelAtLeast(kernel, 3, 10):
		f.fail("Upgrade it to 5.4 or later.", "the kernel %s is too old for containers", kernel)
	case s.proxyMode() == config.ProxyNFTables && !cluster.KernelAtLeast(kernel, 5, 13):
		f.fail("Upgrade it, or set kubernetes.proxyMode to iptables.", "kube-proxy's nftables mode needs kernel 5.13, and this is %s", kernel)
	case !cluster.KernelAtLeast(kernel, 4, 18):
		f.warn("Upgrade it to 5.4 or later.", "Kubernetes no longer supports the kernel %s", kernel)
	case cluster.KernelAtLeast(kernel, 5, 10), hostos.FamilyOf(h.Facts) == hostos.RHEL:
		// RHEL's older kernels have what the pod networks use.
	case s.podNetworkFrom(s.PodNetwork().Kernel510From):
		f.warn("Upgrade it, or choose another network.plugin.", "%s %s asks for kernel 5.10, and this is %s", s.PodNetwork().Title, s.podNetworkVersion(), kernel)
	}
	if absent := missing(hostos.KernelModules(s.Cluster), h.loaded, h.loadable); len(absent) > 0 {
		remedy, name := "Install kmod and the running kernel's modules, or boot the kernel whose modules are installed.", hostos.ModulesPackage(h.Facts)
		if name != "" {
			remedy = h.install(name) + "; or put that package in the artifact, and add --with-packages."
		}
		f.fail(remedy, "these kernel modules cannot be loaded: %s", strings.Join(absent, ", "))
		if name != "" {
			s.packagesMend(f, name, s.WithPackages)
		}
	}
}

func (s scene) podNetworkVersion() string {
	return s.Versions.NetworkComponent(s.Network).Source.Version
}

// podNetworkFrom reports whether the run installs that version of the pod network, or a later one.
func (s scene) podNetworkFrom(version string) bool {
	return version != "" && !cluster.Newer(version, s.podNetworkVersion())
}

// levelTwo are the flags of /proc/cpuinfo that make up x86-64-v2.
var levelTwo = []string{"cx16", "lahf_lm", "popcnt", "pni", "sse4_1", "sse4_2", "ssse3"}

func checkCPU(s scene, h *subject, f *findings) {
	if !h.isNode() || h.Facts.Arch != "amd64" || h.cpuFlags == nil || !s.podNetworkFrom(s.PodNetwork().CPULevel2From) {
		return
	}
	if absent := missing(levelTwo, h.cpuFlags); len(absent) > 0 {
		f.fail("On a virtual machine, choose a newer CPU type, such as host. Or choose another network.plugin.",
			"%s %s needs an x86-64-v2 CPU, and this one lacks %s", s.PodNetwork().Title, s.podNetworkVersion(), strings.Join(absent, ", "))
	}
}

func checkCgroups(s scene, h *subject, f *findings) {
	if !h.isNode() {
		return
	}
	if absent := missing([]string{"cpu", "cpuset", "memory", "pids"}, h.controllers); len(absent) > 0 {
		f.fail("Turn them on in the kernel's command line, as with cgroup_enable=memory; in a container, delegate them.", "these cgroup controllers are off: %s", strings.Join(absent, ", "))
	}
	if h.survey.CgroupV1 && s.DeprecatesCgroupV1() {
		f.warn("Boot with systemd.unified_cgroup_hierarchy=1.", "the host has cgroup v1, which a coming Kubernetes release drops")
	}
}

const (
	mib = 1 << 20
	gib = 1 << 30
)

func checkMemory(_ scene, h *subject, f *findings) {
	// kubeadm's figure for a control plane. On a worker, the kubelet reserves 500 MiB.
	role, least := "a worker", int64(768*mib)
	if h.Has(config.RoleControlPlane) {
		role, least = "a control plane", 1700*mib
		if h.Facts.CPUs < 2 {
			f.warn("Give it two.", "the control plane is slow on one CPU")
		}
	}
	if h.isNode() && h.Facts.Memory < least {
		f.fail("Give the host more memory.", "the host has %s of memory, and %s needs %s", size(h.Facts.Memory), role, size(least))
	}
}

// diskUse is the room that a folder needs to start, and to last.
type diskUse struct {
	folder       string
	least, ample int64
	// percent is the share of its disk below which the kubelet evicts pods.
	percent int64
}

func diskUses(spec cluster.Spec, h *runtime.Host) []diskUse {
	uses := []diskUse{{"/usr/local/bin", 400 * mib, 400 * mib, 0}}
	if h.Has(config.RoleKubernetes) {
		uses = append(uses, diskUse{spec.Registry.ContainerdDataDir, 1536 * mib, 8 * gib, 15}, diskUse{spec.KubeletDir(), 100 * mib, gib, 10})
	}
	if spec.RunsEtcd(h.Host) {
		uses = append(uses, diskUse{spec.Etcd.DataDir, 512 * mib, 2 * gib, 0})
	}
	// Any other user than root uploads the programs there first, several at a time.
	if conn := h.Conn(); conn != nil && conn.Address() != "" && conn.User() != "root" {
		uses = append(uses, diskUse{"/var/tmp", 400 * mib, 400 * mib, 0})
	}
	return uses
}

func checkDisk(s scene, h *subject, f *findings) {
	uses := diskUses(s.Spec, h.Host)
	if len(h.disks) != len(uses) {
		f.warn("See what df says there.", "the free disk space cannot be read")
		return
	}
	sums, free := map[string]diskUse{}, map[string]int64{}
	for i, use := range uses {
		d := h.disks[i]
		sum := sums[d.mount]
		sums[d.mount] = diskUse{strings.TrimPrefix(sum.folder+", "+use.folder, ", "), sum.least + use.least, sum.ample + use.ample, 0}
		free[d.mount] = d.free
	}
	for _, mount := range slices.Sorted(maps.Keys(sums)) {
		switch sum, remedy := sums[mount], "Make room there, or mount a larger disk."; {
		// Where kubeadm has run, most of it has been spent.
		case free[mount] < sum.least && !h.survey.RanKubeadm:
			f.fail(remedy, "%s has %s free, and needs %s for %s", mount, size(free[mount]), size(sum.least), sum.folder)
		case free[mount] < sum.ample:
			f.warn(remedy, "%s has only %s free for %s", mount, size(free[mount]), sum.folder)
		}
	}
	for i, use := range uses {
		if d := h.disks[i]; d.free*100 < d.size*use.percent {
			f.warn("Make room there, or set evictionHard in kubernetes.kubeletConfiguration.", "%s has under %d%% free, so the kubelet would evict pods", d.mount, use.percent)
			return
		}
	}
}

// commands maps what kk and the kubelet call to its package.
var commands = map[string]struct{ deb, rpm string }{
	"bash": {"bash", "bash"}, "tar": {"tar", "tar"},
	"ip": {"iproute2", "iproute"}, "ss": {"iproute2", "iproute"},
	"mount": {"mount", "util-linux"}, "findmnt": {"util-linux", "util-linux"},
	"find": {"findutils", "findutils"}, "xargs": {"findutils", "findutils"},
}

func commandNames() []string { return slices.Sorted(maps.Keys(commands)) }

// install words the remedy for a missing package.
func (h *subject) install(name string) string {
	switch hostos.FamilyOf(h.Facts) {
	case hostos.Debian:
		return "Run: apt-get install " + name
	case hostos.RHEL:
		return "Run: dnf install " + name
	case hostos.SUSE:
		return "Run: zypper install " + name
	}
	return "Install " + name + "."
}

func checkCommands(s scene, h *subject, f *findings) {
	lacks := func(name string) bool { return !slices.Contains(h.commands, name) }
	need := func(pkg, format string, args ...any) {
		f.fail(h.install(pkg), format, args...)
		s.packagesMend(f, pkg, s.WithPackages)
	}
	for _, name := range missing(commandNames(), h.commands) {
		need(either(hostos.FamilyOf(h.Facts) == hostos.RHEL, commands[name].rpm, commands[name].deb), "the command %s is missing", name)
	}
	switch {
	case !h.isNode() || !lacks("iptables"):
	case lacks("nft") && s.PodNetwork().Routed:
		need("iptables", "the bridge network needs nft or iptables, and both are missing")
	default:
		f.warn(h.install("iptables"), "iptables is missing, so pods may get no hostPort")
	}
	switch {
	case len(s.System.NTPServers) == 0 || s.System.SkipConfigureOS || h.traits.ChronyConf != "":
	case hostos.ServesTime(&s.Spec.Cluster, h.Host.Host) && len(s.Hosts) > 1:
		need("chrony", "system.ntpServers names this host, and it has no chrony to give the time with")
	case !h.traits.Timesyncd:
		need("chrony", "system.ntpServers needs chrony or systemd-timesyncd, and both are missing")
	}
}

func checkTimezone(s scene, h *subject, f *findings) {
	if zone := s.System.Timezone; zone != "" && !s.System.SkipConfigureOS && !h.zone {
		f.fail("Check its spelling in system.timezone, or install tzdata.", "the host knows no time zone %s", zone)
		s.packagesMend(f, "tzdata", false)
	}
}

// packagesMend says so if the run installs the package that the latest finding misses.
func (s scene) packagesMend(f *findings, name string, required bool) {
	if required || slices.Contains(s.System.Debs, name) || slices.Contains(s.System.RPMs, name) {
		f.mendedBy("it installs packages first")
	}
}

// checkPrepared sees that someone else has done what skipConfigureOS leaves out.
func checkPrepared(s scene, h *subject, f *findings) {
	if !s.System.SkipConfigureOS || !h.isNode() {
		return
	}
	const orLetKK = ", or take skipConfigureOS out of the file."
	if h.swap && hostos.RefusesSwap(s.Spec) {
		f.fail("Turn it off, also at boot"+orLetKK, "swap is on, and the kubelet would not start")
	}
	for _, module := range h.loadable {
		f.fail("Load it, also at boot"+orLetKK, "the kernel module %s is not loaded", module)
	}
	for _, name := range missing(hostos.Sysctls(s.Spec), h.sysctlsOn) {
		f.fail("Set it to 1, also at boot"+orLetKK, "the sysctl %s is off", name)
	}
	if h.traits.Enforcing && !s.KeepsSELinux() {
		f.warn("If pods fail to start, make it permissive"+orLetKK, "SELinux is enforcing")
	}
}

// checkSELinux lets a member be permissive, since that is how a running cluster gets its labels.
func checkSELinux(s scene, h *subject, f *findings) {
	const turnOn = "Set SELINUX=enforcing in /etc/selinux/config, and reboot"
	switch {
	case !s.KeepsSELinux() || !h.isNode():
	case h.traits.SELinux == "":
		f.fail(turnOn+"; or take system.selinux out of the file.", "SELinux is off")
	case !h.traits.KnowsContainers:
		f.fail("Install container-selinux and policycoreutils.", "SELinux has no policy for containers, or lacks matchpathcon or restorecon")
	case h.traits.ForbidsMounts:
		f.fail("Run setsebool -P container_mounton_non_security on.", "SELinux would let no pod mount the host's certificates")
	case h.traits.SELinux == config.SELinuxEnforcing:
	case h.newcomer:
		f.fail(turnOn+"; or take system.selinux out of the file.", "SELinux is permissive")
	default:
		f.warn(turnOn+" with kk reboot, after this run.", "SELinux is permissive")
	}
}

func checkLeftovers(s scene, h *subject, f *findings) {
	if h.survey.Phase != "" {
		return
	}
	if h.etcdData && s.RunsEtcd(h.Host.Host) {
		f.fail("Move that folder away, or set etcd.dataDir.", "%s holds the data of an earlier etcd", s.Etcd.DataDir)
	}
	for _, file := range h.left {
		switch {
		case !h.isNode():
		case strings.HasSuffix(file, "_manager_state"):
			f.warn("Remove it if the kubelet will not start.", "an earlier kubelet has left %s", file)
		case strings.HasPrefix(file, "/etc/kubernetes/"):
			f.warn("Move it away unless you need it.", "the kubelet will run the static pod %s", file)
		case !strings.HasSuffix(file, "/10-kubeadm.conf"):
			f.warn("Move it away unless you need it.", "%s will change the kubelet's settings", file)
		}
	}
	if h.isNode() && len(h.networkConfigs) > 0 && !s.PodNetwork().Absent {
		f.warn("Move it away unless you need it: containerd takes the first file there.", "another pod network has left %s", some(h.networkConfigs))
	}
}

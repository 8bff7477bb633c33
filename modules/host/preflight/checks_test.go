package preflight

import (
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/host/containerd"
	"github.com/kubekeel/kubekeel/modules/host/hostos"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
)

// fitProbe is what probe.sh prints on a host with nothing wrong, given its number and address.
const fitProbe = `time 0
machine m%[1]d
boot b%[1]d
product p%[1]d
systemd
controllers cpuset cpu io memory pids
cpu fpu pni ssse3 cx16 sse4_1 sse4_2 popcnt lahf_lm
loaded overlay
loaded nf_conntrack
loadable br_netfilter
address lo    inet 127.0.0.1/8 scope host lo\       valid_lft forever preferred_lft forever
address eth0    inet %[2]s/24 brd 203.0.113.255 scope global eth0\       valid_lft forever preferred_lft forever
mac eth0 02:00:00:00:00:0%[1]d
route default via 203.0.113.1 dev eth0
route 203.0.113.0/24 dev eth0 proto kernel scope link src %[2]s
routed
socket udp UNCONN 0 0 127.0.0.53%%lo:53 0.0.0.0:* users:(("systemd-resolve",pid=1,fd=13))
socket tcp LISTEN 0 128 [::]:22 [::]:* users:(("sshd",pid=2,fd=4))
`

// fitScene has three clean hosts. The lines are added to node2's probe.
func fitScene(t *testing.T, sections, lines string) *scene {
	c := golden.Cluster(t, sections)
	want := plan.Cluster{Spec: cluster.Spec{Cluster: *c}, Versions: golden.Versions}
	s := &scene{setting: setting{want, supply.New(want, nil, nil), func() config.LoadBalancer { return c.LoadBalancer }}}
	for i, h := range runtime.New(c, runtime.Options{WorkDir: t.TempDir()}).Hosts() {
		h.Facts = runtime.Facts{Arch: "amd64", Kernel: "6.1.0-28-amd64", OS: "debian", OSVersion: "12", CPUs: 2, Memory: 4 * gib}
		text := fmt.Sprintf(fitProbe, i+1, h.InternalAddress) + "command nft\ncommand iptables\ncommand " + strings.Join(commandNames(), "\ncommand ") + "\n" +
			strings.Repeat("disk /dev/sda1 99999999 1 50000000 1% /\n", len(diskUses(s.Spec, h)))
		if h.Name == "node2" {
			text += lines
		}
		s.all = append(s.all, &subject{Host: h, probe: parseProbe(text, time.Unix(0, 0), time.Unix(0, 0)), newcomer: true})
	}
	return s
}

func said(s *scene, thorough bool) string {
	var lines []string
	for _, h := range s.all {
		for _, f := range s.judge(h, thorough) {
			lines = append(lines, fmt.Sprintf("%s %s %s: %s", h.Name, f.Check, f.Severity, f.Problem)+either(f.mender == "", "", " ["+f.mender+"]"))
		}
	}
	return strings.Join(lines, "\n")
}

func drop(list *[]string, names ...string) { *list = missing(*list, names) }

func ownContainerd(change func(*containerd.Foreign)) func(*scene, *subject) {
	return func(_ *scene, h *subject) {
		h.survey.ForeignContainerd = "/usr/bin/containerd"
		h.foreign = &containerd.Foreign{HasCtr: true, Version: "1.7.24", CRI: true, SystemdCgroup: true, PluginDirs: []string{"/opt/cni/bin/"}, NetworkDir: networkDir}
		change(h.foreign)
	}
}

func ahead(least, most time.Duration) func(*scene, *subject) {
	return func(_ *scene, h *subject) { h.minAhead, h.maxAhead = least, most }
}

const keepSELinux = "system: {selinux: enforcing}"

func selinux(traits hostos.Traits, isNew bool) func(*scene, *subject) {
	return func(s *scene, h *subject) {
		for _, other := range s.all {
			other.traits = hostos.Traits{SELinux: config.SELinuxEnforcing, KnowsContainers: true}
		}
		h.traits, h.newcomer = traits, isNew
	}
}

// checkCases each spoil node2. Every line that is said must begin with the line of want.
var checkCases = map[string]struct {
	sections, lines string
	change          func(s *scene, h *subject)
	want            string
}{
	"fit":                {},
	"fit folders":        {lines: "folder rw / ext4 rw,relatime /var/lib/containerd\nmasked etcd\n"},
	"read-only":          {lines: "folder ro /usr ext4 ro /usr/local/bin\nfolder ro /usr ext4 ro /usr/local/sbin\n", want: "node2 folders error: /usr/local/bin cannot be written to"},
	"noexec":             {lines: "folder rw /opt xfs rw,noexec /opt/cni/bin\n", want: "node2 folders error: no program can be started from /opt/cni/bin"},
	"on overlayfs":       {lines: "folder rw / overlay rw /var/lib/containerd\n", want: "node2 folders error: /var/lib/containerd is on overlay"},
	"masked":             {lines: "masked kubelet\n", want: "node2 start error: kubelet.service is masked"},
	"no resolv.conf":     {lines: "lacks resolv.conf\n", want: "node2 start error: /etc/resolv.conf is missing"},
	"no AppArmor parser": {lines: "lacks apparmor_parser\n", want: "node2 start warning: AppArmor is on"},
	"a containerd that needs the parser": {
		lines: "lacks apparmor_parser\n", change: ownContainerd(func(c *containerd.Foreign) { c.Version = "1.6.12-0ubuntu1" }),
		want: "node2 start error: AppArmor is on and apparmor_parser is missing, so containerd 1.6.12",
	},
	"one that does without": {
		lines: "lacks apparmor_parser\n", change: ownContainerd(func(c *containerd.Foreign) { c.Version = "1.6.18" }),
		want: "node2 start warning: AppArmor is on",
	},
	"old flags":       {lines: "left /etc/default/kubelet\nleft /etc/systemd/system/kubelet.service.d/10-kubeadm.conf\n", want: "node2 leftovers warning: /etc/default/kubelet"},
	"no systemd":      {change: func(_ *scene, h *subject) { h.systemd = false }, want: "node2 os error"},
	"unknown OS":      {change: func(_ *scene, h *subject) { h.Facts.OS = "arch" }, want: "node2 os warning"},
	"arm64":           {change: func(_ *scene, h *subject) { h.Facts.Arch = "arm64" }},
	"riscv":           {change: func(_ *scene, h *subject) { h.Facts.Arch = "riscv64" }, want: "node2 arch error"},
	"not the file's":  {change: func(_ *scene, h *subject) { h.Arch = "arm64" }, want: "node2 arch error: the host is amd64, and the file says arm64"},
	"old kernel":      {change: func(_ *scene, h *subject) { h.Facts.Kernel = "3.10.0-1160.el7" }, want: "node2 kernel warning"},
	"old for nft":     {sections: "kubernetes: {proxyMode: nftables}", change: func(_ *scene, h *subject) { h.Facts.Kernel = "5.4.0" }, want: "node2 kernel error"},
	"no module":       {change: func(_ *scene, h *subject) { h.loadable = nil }, want: "node2 kernel error: these kernel modules cannot be loaded: br_netfilter"},
	"old for Calico":  {change: func(_ *scene, h *subject) { h.Facts.Kernel = "5.4.0" }, want: "node2 kernel warning: Calico v3.32"},
	"RHEL 8":          {change: func(_ *scene, h *subject) { h.Facts.OS, h.Facts.Kernel = "rhel", "4.18.0-553.el8_10.x86_64" }},
	"an older Calico": {lines: "cpu fpu pni\n", change: func(s *scene, h *subject) { s.Versions.Calico, h.Facts.Kernel = "v3.29.1", "5.4.0" }},
	"QEMU's own CPU":  {lines: "cpu fpu pni cx16 lahf_lm\n", want: "node2 cpu error: Calico v3.32"},
	"RHEL 10's modules": {change: func(s *scene, h *subject) {
		s.WithPackages, h.loadable, h.Facts.OS, h.Facts.Kernel = true, nil, "rhel", "6.12.0-55.el10_0.x86_64"
	}, want: "node2 kernel error: these kernel modules cannot be loaded: br_netfilter [it installs packages"},
	"nearly full":     {change: func(_ *scene, h *subject) { h.disks[1] = disk{"/var", 50 * gib, 400 * gib} }, want: "node2 disk warning: /var has under 15% free"},
	"no controller":   {change: func(_ *scene, h *subject) { drop(&h.controllers, "memory") }, want: "node2 cgroups error: these cgroup controllers are off: memory"},
	"small worker":    {change: func(_ *scene, h *subject) { h.Facts.Memory = gib }},
	"small master":    {change: func(s *scene, _ *subject) { s.all[0].Facts.Memory = gib }, want: "node1 memory error"},
	"disk is summed":  {change: func(_ *scene, h *subject) { h.disks = slices.Repeat([]disk{{"/", 1800 * mib, 4 * gib}}, 3) }, want: "node2 disk error: / has 1.8 GiB free, and needs 2.0 GiB"},
	"disk is tight":   {change: func(_ *scene, h *subject) { h.disks[1] = disk{"/var", 3 * gib, 4 * gib} }, want: "node2 disk warning: /var has only 3.0 GiB"},
	"no tar":          {change: func(_ *scene, h *subject) { drop(&h.commands, "tar") }, want: "node2 commands error: the command tar is missing"},
	"tar is listed":   {sections: "system: {debs: [tar]}", change: func(_ *scene, h *subject) { drop(&h.commands, "tar") }, want: "node2 commands error: the command tar is missing [it installs packages"},
	"no time daemon":  {sections: "system: {ntpServers: [time.example]}", change: func(s *scene, _ *subject) { s.all[0].traits.Timesyncd, s.all[2].traits.Timesyncd = true, true }, want: "node2 commands error: system.ntpServers needs"},
	"unknown zone":    {sections: "system: {timezone: Asia/Tokyo}", lines: "zone\n", want: "node1 timezone error\nnode3 timezone error"},
	"old etcd data":   {change: func(s *scene, h *subject) { s.all[0].etcdData, h.etcdData = true, true }, want: "node1 leftovers error"},
	"old pod network": {lines: "cni /etc/cni/net.d/10-flannel.conflist\n", want: "node2 leftovers warning"},

	"own containerd": {change: ownContainerd(func(*containerd.Foreign) {})},
	"without CRI":    {change: ownContainerd(func(c *containerd.Foreign) { c.CRI = false }), want: "node2 containerd error: the host's own /usr/bin/containerd has no CRI"},
	"stopped":        {change: ownContainerd(func(c *containerd.Foreign) { c.Version = "" }), want: "node2 containerd error: the host's own /usr/bin/containerd does not answer"},
	"too old":        {change: ownContainerd(func(c *containerd.Foreign) { c.Version = "1.4.13" }), want: "node2 containerd error"},
	"cgroupfs in 1":  {change: ownContainerd(func(c *containerd.Foreign) { c.SystemdCgroup = false }), want: "node2 containerd error"},
	"cgroupfs in 2":  {change: ownContainerd(func(c *containerd.Foreign) { c.SystemdCgroup, c.Version = false, "2.1.0" }), want: "node2 containerd warning"},
	"other plugins":  {change: ownContainerd(func(c *containerd.Foreign) { c.PluginDirs = []string{"/usr/lib/cni"} }), want: "node2 containerd error"},
	"mirrors unused": {sections: "registry: {registryMirrors: [https://hub.example]}", change: ownContainerd(func(*containerd.Foreign) {}), want: "node2 containerd warning: kk leaves"},

	"wrong address":    {change: func(_ *scene, h *subject) { h.InternalAddress = netip.MustParseAddr("203.0.113.99") }, want: "node2 address error"},
	"no route":         {change: func(_ *scene, h *subject) { h.routed = false }, want: "node2 routes error: the host has no default route"},
	"none in IPVS":     {sections: "kubernetes: {proxyMode: ipvs}", change: func(_ *scene, h *subject) { h.routed = false }},
	"the remedy":       {lines: "route 10.233.0.0/18 dev eth0 scope link\n"},
	"pods on the LAN":  {lines: "route 10.233.65.0/24 dev eth1 scope link\n", want: "node2 routes error: 10.233.64.0/18 overlaps"},
	"a wide route":     {lines: "route 10.0.0.0/8 via 203.0.113.2 dev eth0\n", want: "node2 routes warning\nnode2 routes warning"},
	"a VPN":            {lines: "route 0.0.0.0/1 via 203.0.113.2 dev eth0\n"},
	"a routed bridge":  {sections: "network: {plugin: bridge}", change: func(_ *scene, h *subject) { h.routes = nil }, want: "node2 routes error: the bridge network needs one subnet"},
	"domain not known": {sections: "controlPlaneEndpoint: {externalDNS: true, domain: api.example}", lines: "resolves 203.0.113.5 STREAM\n", want: "node1 domain error\nnode3 domain error"},

	"port in use":     {lines: `socket tcp LISTEN 0 1 *:10250 *:* users:(("nginx",pid=3,fd=4))`, want: "node2 ports error: TCP 10250 (kubelet) is in use by nginx"},
	"MetalLB 0.16":    {sections: "loadBalancer: {type: metallb, version: 0.16.1}", lines: `socket tcp LISTEN 0 1 *:9120 *:* users:(("nginx",pid=3,fd=4))`, want: "node2 ports error: TCP 9120"},
	"MetalLB 0.15":    {sections: "loadBalancer: {type: metallb}", lines: `socket tcp LISTEN 0 1 *:9120 *:* users:(("nginx",pid=3,fd=4))`},
	"a master's port": {lines: `socket tcp LISTEN 0 1 *:6443 *:* users:(("nginx",pid=3,fd=4))`},
	"dnsmasq":         {lines: `socket udp UNCONN 0 0 0.0.0.0:53 0.0.0.0:* users:(("dnsmasq",pid=3,fd=4))`, want: "node2 ports error: UDP 53"},
	"half-built":      {lines: `socket tcp LISTEN 0 1 *:10250 *:* users:(("kubelet",pid=3,fd=4))`, change: func(_ *scene, h *subject) { h.survey.Phase = survey.Joining }},
	"blocked": {change: func(s *scene, h *subject) {
		s.blocked[0] = attempt{from: s.all[0], to: h, port: port{protocol: tcp, number: 10250, what: "kubelet"}, reason: "no route to host"}
		h.traits.Firewall = "firewalld"
	}, want: "node2 reach error: TCP 10250 (kubelet) on 203.0.113.12 cannot be reached from node1: no route to host [it lets the cluster through firewalld]"},

	"a slow line":   {change: ahead(-5*time.Second, 5*time.Second)},
	"slight skew":   {change: ahead(3*time.Second, 4*time.Second), want: "node2 clock warning: the clock is 3s ahead of node1's"},
	"skew":          {change: ahead(-time.Hour-time.Second, -time.Hour), want: "node2 clock error: the clock is 1h0m0s behind node1's"},
	"same machine":  {lines: "boot b1\naddress eth0 inet 203.0.113.11/24\n", want: "node2 clones error: this is the same machine as node1"},
	"same MAC":      {lines: "mac eth0 02:00:00:00:00:01\n", want: "node2 clones error"},
	"same IDs":      {lines: "machine m1\nproduct p1\n", want: "node2 clones warning: node1 has the same product_uuid\nnode2 clones warning: node1 has the same machine-id"},
	"a hook may do": {change: func(_ *scene, h *subject) { h.hooked, h.loadable = true, nil }, want: "node2 kernel error: these kernel modules cannot be loaded: br_netfilter [a preInstall hook"},
	"ignored":       {change: func(s *scene, h *subject) { s.IgnoreChecks, h.systemd = []string{"os"}, false }, want: "node2 os warning"},
	"SELinux off":   {sections: keepSELinux, change: selinux(hostos.Traits{}, true), want: "node2 selinux error: SELinux is off"},
	"no policy":     {sections: keepSELinux, change: selinux(hostos.Traits{SELinux: config.SELinuxEnforcing}, false), want: "node2 selinux error: SELinux has no policy"},
	"permissive":    {sections: keepSELinux, change: selinux(hostos.Traits{SELinux: config.SELinuxPermissive, KnowsContainers: true}, true), want: "node2 selinux error: SELinux is permissive"},
	"on its way":    {sections: keepSELinux, change: selinux(hostos.Traits{SELinux: config.SELinuxPermissive, KnowsContainers: true}, false), want: "node2 selinux warning: SELinux is permissive"},
	"a member":      {change: func(_ *scene, h *subject) { h.newcomer, h.systemd, h.Arch = false, false, "arm64" }, want: "node2 arch error"},
	"unprepared": {sections: "system: {skipConfigureOS: true}", lines: "swap\nresolves 203.0.113.11\non net.ipv4.ip_forward\n", change: func(s *scene, _ *subject) {
		s.all[0].newcomer, s.all[2].newcomer = false, false
	}, want: "node2 prepared error: swap is on\nnode2 prepared error: the kernel module br_netfilter\nnode2 prepared error: the sysctl net.bridge"},
}

func TestChecks(t *testing.T) {
	for name, tc := range checkCases {
		t.Run(name, func(t *testing.T) {
			s := fitScene(t, tc.sections, tc.lines)
			s.blocked = make([]attempt, 1)
			if tc.change != nil {
				tc.change(s, s.all[1])
			}
			got := said(s, false)
			if (got == "") != (tc.want == "") || !slices.EqualFunc(strings.Split(got, "\n"), strings.Split(tc.want, "\n"), strings.HasPrefix) {
				t.Errorf("got\n%s\nwant\n%s", got, tc.want)
			}
		})
	}
}

func TestPrecheckOnlyWarnsOfAMember(t *testing.T) {
	s := fitScene(t, "", "")
	s.all[1].newcomer, s.all[1].routed = false, false
	expect.Equal(t, said(s, false), "")
	expect.Contains(t, said(s, true), "node2 routes warning")
}

func TestAttempts(t *testing.T) {
	s := fitScene(t, "network: {plugin: bridge}", "")
	list := func() string {
		var all []string
		for _, a := range s.attempts(false) {
			all = append(all, fmt.Sprintf("%s>%s:%d", a.from.Name, a.to.Name, a.port.number))
		}
		return strings.Join(all, " ")
	}
	expect.Equal(t, list(), "node2>node1:6443 node3>node1:6443 node1>node2:10250 node1>node3:10250")
	s.all[0].newcomer, s.all[1].newcomer = false, false
	expect.Equal(t, list(), "node3>node1:6443 node1>node3:10250")
	s.all[2].addresses = nil
	expect.Equal(t, list(), "")
}

func TestEachOfManyHostsCallsAndIsCalledAFewTimes(t *testing.T) {
	for _, n := range []int{17, 100, 1000} {
		all := make([]*subject, n)
		for i := range all {
			all[i] = &subject{}
		}
		calls := map[*subject]int{}
		for i, to := range all {
			from := callers(all, i, n)
			expect.Equal(t, len(from), maxCallers)
			expect.Equal(t, slices.Contains(from, to), false)
			for _, h := range from {
				calls[h]++
			}
		}
		for _, h := range all {
			expect.Equal(t, calls[h], maxCallers)
		}
		// Every node tries each of a few control planes.
		expect.Equal(t, len(callers(all, 0, 3)), n)
	}
}

func TestTable(t *testing.T) {
	s := fitScene(t, "", "machine m1\n"+`socket tcp LISTEN 0 1 *:10250 *:* users:(("nginx",pid=3,fd=4))`)
	var rows table
	for _, h := range s.all {
		rows = append(rows, row{Event: "preflight", Host: h.Name, Standing: survey.Clean, System: h.describe(), Findings: s.judge(h, true)})
	}
	var b strings.Builder
	b.WriteString(refuse(rows, "; no host was changed").Error() + "\n\n")
	expect.NoError(t, rows[1:2].writeJSON(&b))
	golden.Check(t, "table.txt", []byte(b.String()))
}

func TestEveryCheckIsTestedAndDocumented(t *testing.T) {
	docs, err := os.ReadFile("../../../docs/hosts.md")
	expect.NoError(t, err)
	var wanted string
	for _, tc := range checkCases {
		wanted += tc.want + "\n"
	}
	for _, name := range Names() {
		expect.Contains(t, string(docs), "\n| `"+name+"` |")
		expect.Contains(t, wanted, " "+name+" error")
	}
}

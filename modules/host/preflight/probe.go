package preflight

import (
	"context"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/host/containerd"
	"github.com/kubekeel/kubekeel/modules/host/hostos"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

var probeScript = sh.Read(scripts, "probe")

// subject is a host with all that the checks know of it.
type subject struct {
	*runtime.Host
	probe
	survey survey.Host
	// newcomer is false for a host that already does its work in the cluster.
	newcomer bool
	// hooked says that a preInstall hook has yet to run, and may mend the host.
	hooked bool
	traits hostos.Traits
	// foreign is nil unless the host has a containerd of its own.
	foreign *containerd.Foreign
}

func (h *subject) isNode() bool { return h.Has(config.RoleKubernetes) }

// probe is what probe.sh printed.
type probe struct {
	// The host's clock is ahead of the workstation's by an amount between these.
	minAhead, maxAhead time.Duration

	machineID, bootID, productUUID        string
	systemd, swap, etcdData, routed, zone bool
	commands, controllers, loaded         []string
	loadable, sysctlsOn, networkConfigs   []string
	left, masked, lacks                   []string
	// noFileTypes says that containerd's folder is on an xfs without them.
	noFileTypes bool
	folders     map[string]folder
	cpuFlags    []string
	disks       []disk
	addresses   []address
	macs        map[string]string
	routes      []route
	sockets     []socket
	resolved    []netip.Addr
}

type disk struct {
	mount      string
	free, size int64
}

type address struct {
	netip.Prefix
	link string
}

type route struct {
	to netip.Prefix
	// direct is a route with no gateway.
	direct bool
	text   string
}

type socket struct {
	protocol string
	// at has a zero address if the socket listens on all.
	at      netip.AddrPort
	program string
}

// isNewcomer is false for a host that already does its work in the cluster.
func (c *Checks) isNewcomer(h *runtime.Host) bool {
	// Hosts that are no nodes may have no phase that says they are done.
	return c.Answers(h) && !c.now.IsMember(h) && (h.Has(config.RoleKubernetes) || c.now.Host(h).Phase == "" || c.Live == nil)
}

var glance = sh.Read(scripts, "glance")

func (c *Checks) inspect(ctx context.Context, h *runtime.Host) (err error) {
	sub := &subject{Host: h, survey: c.now.Host(h), newcomer: c.isNewcomer(h)}
	defer func() {
		if err == nil {
			c.subjects.Set(h, sub)
		}
	}()
	if !c.thorough && !c.KeepsSELinux() && !slices.ContainsFunc(h.Runtime().Hosts(), c.isNewcomer) {
		out, err := h.Run(ctx, remote.Command{Script: glance})
		sub.probe = parseProbe(string(out.Stdout), time.Time{}, time.Time{})
		return err
	}
	if sub.probe, err = readProbe(ctx, c.Cluster, h); err != nil {
		return err
	}
	// A member's firewall matters too: it has yet to learn of the newcomers.
	if sub.traits, err = hostos.Inspect(ctx, h); err != nil || (!sub.newcomer && !c.thorough) {
		return err
	}
	if sub.hooked, err = c.pending(ctx, h); err != nil || !sub.isNode() || sub.survey.ForeignContainerd == "" {
		return err
	}
	foreign, err := containerd.Inspect(ctx, c.Spec, h)
	sub.foreign = &foreign
	return err
}

func readProbe(ctx context.Context, want plan.Cluster, h *runtime.Host) (probe, error) {
	var domain string
	if mustResolve(want, h.Host) {
		domain = want.Endpoint.Domain
	}
	cmd := remote.Command{
		Script: hostos.HasModule + probeScript,
		Args:   []string{want.Etcd.DataDir},
		Env: []string{
			"COMMANDS=nft iptables " + strings.Join(commandNames(), " "),
			"MODULES=" + strings.Join(hostos.KernelModules(want), " "),
			"SYSCTLS=" + strings.Join(hostos.Sysctls(want.Spec), " "),
			"SERVICE=" + want.ServiceAddress(1).String(),
			"DOMAIN=" + domain,
			"ZONE=" + want.System.Timezone,
			"PATIENCE=" + deadline.Seconds(ctx, 10*time.Second),
		},
	}
	var folders []string
	for _, use := range folderUses(want.Spec, h.Host) {
		folders = append(folders, use.path)
	}
	cmd.Env = append(cmd.Env, "FOLDERS="+strings.Join(folders, "\n"), "RUNTIME_DATA="+want.Registry.ContainerdDataDir)
	for _, use := range diskUses(want.Spec, h) {
		cmd.Args = append(cmd.Args, use.folder)
	}
	sent := time.Now()
	out, err := h.Run(ctx, cmd)
	return parseProbe(string(out.Stdout), sent, time.Now()), err
}

func parseProbe(text string, sent, received time.Time) probe {
	p := probe{macs: map[string]string{}, folders: map[string]folder{}}
	texts := map[string]*string{"machine": &p.machineID, "boot": &p.bootID, "product": &p.productUUID}
	flags := map[string]*bool{"systemd": &p.systemd, "swap": &p.swap, "etcd": &p.etcdData, "routed": &p.routed, "zone": &p.zone, "ftype0": &p.noFileTypes}
	lists := map[string]*[]string{"command": &p.commands, "loaded": &p.loaded, "loadable": &p.loadable, "on": &p.sysctlsOn, "cni": &p.networkConfigs,
		"left": &p.left, "masked": &p.masked, "lacks": &p.lacks}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch f := strings.Fields(value); {
		case texts[key] != nil:
			*texts[key] = value
		case flags[key] != nil:
			*flags[key] = true
		case lists[key] != nil:
			*lists[key] = append(*lists[key], value)
		case key == "cpu":
			p.cpuFlags = f
		case key == "controllers":
			p.controllers = append(p.controllers, strings.Fields(strings.ReplaceAll(value, ",", " "))...)
		case key == "time":
			if nanos, err := strconv.ParseInt(value, 10, 64); err == nil {
				p.minAhead, p.maxAhead = time.Unix(0, nanos).Sub(received), time.Unix(0, nanos).Sub(sent)
			}
		case key == "disk" && len(f) >= 6:
			kib, _ := strconv.ParseInt(f[3], 10, 64)
			total, _ := strconv.ParseInt(f[1], 10, 64)
			p.disks = append(p.disks, disk{mount: strings.Join(f[5:], " "), free: kib << 10, size: total << 10})
		case key == "folder" && len(f) >= 5:
			p.folders[strings.SplitN(value, " ", 5)[4]] = folder{writable: f[0] == "rw", mount: f[1], kind: f[2], options: strings.Split(f[3], ",")}
		case key == "address" && len(f) >= 3:
			if prefix, ok := parsePrefix(f[2]); ok {
				p.addresses = append(p.addresses, address{prefix, f[0]})
			}
		case key == "mac" && len(f) == 2:
			p.macs[f[0]] = f[1]
		case key == "route" && len(f) >= 2:
			// A type such as blackhole may come first. The default route has no prefix, and is left out.
			for _, word := range f[:2] {
				if to, ok := parsePrefix(word); ok {
					p.routes = append(p.routes, route{to, !slices.Contains(f, "via"), strings.Join(f, " ")})
					break
				}
			}
		case key == "socket" && len(f) >= 5:
			p.sockets = append(p.sockets, parseSocket(f))
		case key == "resolves" && len(f) >= 1:
			if addr, err := netip.ParseAddr(f[0]); err == nil && !slices.Contains(p.resolved, addr) {
				p.resolved = append(p.resolved, addr)
			}
		}
	}
	return p
}

// parsePrefix also takes a bare address, as ip prints host routes and point-to-point links.
func parsePrefix(text string) (netip.Prefix, bool) {
	if addr, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(addr, addr.BitLen()), true
	}
	prefix, err := netip.ParsePrefix(text)
	return prefix, err == nil
}

// parseSocket reads a line of ss: protocol, state, two queues, local address, peer and users.
func parseSocket(f []string) socket {
	i := strings.LastIndexByte(f[4], ':')
	number, _ := strconv.ParseUint(f[4][i+1:], 10, 16)
	host, _, _ := strings.Cut(f[4][:max(i, 0)], "%")
	addr, _ := netip.ParseAddr(strings.Trim(host, "[]"))
	if addr = addr.Unmap(); addr.IsUnspecified() {
		addr = netip.Addr{}
	}
	_, users, _ := strings.Cut(strings.Join(f[5:], " "), `(("`)
	program, _, _ := strings.Cut(users, `"`)
	return socket{protocol: strings.ToUpper(f[0]), at: netip.AddrPortFrom(addr, uint16(number)), program: program}
}

// linkOf returns the link that has an address, or "".
func (p probe) linkOf(addr netip.Addr) string {
	if i := slices.IndexFunc(p.addresses, func(a address) bool { return a.Addr() == addr }); i >= 0 {
		return p.addresses[i].link
	}
	return ""
}

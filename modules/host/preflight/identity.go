package preflight

import (
	"slices"
	"time"

	"github.com/kubekeel/kubekeel/runtime/config"
)

const (
	// skewWarning is where etcd starts to complain.
	skewWarning = time.Second
	// skewLimit stays well within the five minutes by which certificates are backdated.
	skewLimit = time.Minute
	// workstationLimit is wider, since only certificates depend on that clock.
	workstationLimit = 4 * time.Minute
)

// skew returns the least by which a's clock can be ahead of b's, or, if negative, behind.
func skew(a, b probe) time.Duration {
	return max(a.minAhead-b.maxAhead, 0) + min(a.maxAhead-b.minAhead, 0)
}

func words(d time.Duration) string {
	return d.Abs().Round(time.Second).String() + either(d > 0, " ahead of", " behind")
}

func checkClock(s scene, h *subject, f *findings) {
	const remedy = "Set the clocks, or name a time server in system.ntpServers; one of the hosts will do."
	first := s.all[max(slices.IndexFunc(s.all, func(h *subject) bool { return h.Has(config.RoleControlPlane) }), 0)]
	switch d := skew(h.probe, first.probe); {
	case d.Abs() > skewLimit:
		f.fail(remedy, "the clock is %s %s's, so certificates and tokens would be refused", words(d), first.Name)
	case d.Abs() > skewWarning:
		f.warn(remedy, "the clock is %s %s's", words(d), first.Name)
	}
	switch d := skew(h.probe, probe{}); {
	case h != first || d.Abs() <= workstationLimit:
	case d < 0 && s.EtcdKind().AsService():
		f.fail("Set whichever clock is wrong.", "the clock is %s the workstation's, so etcd's certificates would not be valid yet", words(d))
	default:
		f.warn("Set whichever clock is wrong, or kubectl may refuse the cluster's certificate.", "the clock is %s the workstation's", words(d))
	}
	if len(s.System.NTPServers) > 0 && !s.System.SkipConfigureOS {
		for i := range *f {
			(*f)[i].mender = "it sets the time servers"
		}
	}
}

// checkClones compares a host with those before it, and with members, which are not judged.
func checkClones(s scene, h *subject, f *findings) {
	position := slices.Index(s.all, h)
	twin := func(same func(other *subject) bool) string {
		for i, other := range s.all {
			isSenior := i < position || (h.newcomer && !other.newcomer)
			if other != h && isSenior && same(other) {
				return other.Name
			}
		}
		return ""
	}
	equal := func(a, b string) bool { return a != "" && a == b }
	// Containers may share a boot ID, but not an address too.
	if name := twin(func(o *subject) bool {
		return equal(o.bootID, h.bootID) && (o.linkOf(h.InternalAddress) != "" || h.linkOf(o.InternalAddress) != "")
	}); name != "" {
		f.fail("Correct the address of one of them.", "this is the same machine as %s", name)
		return
	}
	mac := h.macs[h.linkOf(h.InternalAddress)]
	if name := twin(func(o *subject) bool {
		return equal(o.macs[o.linkOf(o.InternalAddress)], mac) && h.onLink(o.InternalAddress)
	}); name != "" {
		f.fail("Give the virtual machine a new one.", "%s, on the same subnet, has the same MAC address %s", name, mac)
	}
	if name := twin(func(o *subject) bool { return equal(o.productUUID, h.productUUID) }); name != "" {
		f.warn("Give the virtual machine a new UUID; storage and cloud drivers tell nodes apart by it.", "%s has the same product_uuid", name)
	}
	if name := twin(func(o *subject) bool { return equal(o.machineID, h.machineID) }); name != "" {
		f.warn("Run rm -f /etc/machine-id /var/lib/dbus/machine-id; systemd-machine-id-setup, and reboot. DHCP and the MAC addresses of tunnels depend on it.", "%s has the same machine-id", name)
	}
}

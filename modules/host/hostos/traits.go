package hostos

import (
	"context"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Family is a group of distributions that share a package manager and a layout.
type Family string

// The families. An unknown distribution has none.
const (
	Debian Family = "Debian"
	RHEL   Family = "RHEL"
	SUSE   Family = "SUSE"
)

var families = map[string]Family{
	"debian": Debian, "ubuntu": Debian,
	"rhel": RHEL, "centos": RHEL, "fedora": RHEL,
	"suse": SUSE, "opensuse": SUSE, "sles": SUSE,
	// These set no ID_LIKE. Kylin's desktop edition does, and that wins.
	"openeuler": RHEL, "kylin": RHEL, "uos": RHEL,
}

// FamilyOf returns the family of a host's distribution.
func FamilyOf(f runtime.Facts) Family {
	for _, id := range append(slices.Clone(f.OSLike), f.OS) {
		if family, ok := families[strings.ToLower(id)]; ok {
			return family
		}
	}
	return ""
}

// Traits are the parts of a host that decide how it is prepared.
type Traits struct {
	// Firewall is firewalld or ufw if that is on.
	Firewall string
	// Enforcing says that SELinux enforces now, or will after a boot.
	Enforcing bool
	// SELinux is its present mode, or empty where it is off.
	SELinux config.SELinux
	// KnowsContainers says that its policy has types for them, and that its tools are there.
	KnowsContainers bool
	// ForbidsMounts says that the policy, as Debian's does at first, lets no container have the host's files mounted.
	ForbidsMounts bool
	// ChronyConf is the path of chrony's configuration, if chrony is installed.
	ChronyConf string
	Timesyncd  bool

	networkManager bool
	// timeSet and zoneSet say that an earlier run changed the time servers or the zone.
	timeSet, zoneSet bool
}

var traitsScript = sh.Read(scripts, "traits")

// Inspect reads a host's traits, in one round trip.
func Inspect(ctx context.Context, h *runtime.Host) (Traits, error) {
	out, err := h.Run(ctx, remote.Command{Script: traitsScript, Args: []string{timeBlock.begin(), timesyncdConf, "/etc/localtime" + keptSuffix}})
	var t Traits
	for line := range strings.Lines(string(out.Stdout)) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), " "); key {
		case "firewall":
			t.Firewall = value
		case "enforcing":
			t.Enforcing = true
		case "selinux":
			if t.SELinux = config.SELinuxPermissive; value == "1" {
				t.SELinux = config.SELinuxEnforcing
			}
		case "containers":
			t.KnowsContainers = true
		case "nomounts":
			t.ForbidsMounts = true
		case "chrony":
			t.ChronyConf = value
		case "timesyncd":
			t.Timesyncd = true
		case "networkmanager":
			t.networkManager = true
		case "timeset":
			t.timeSet = true
		case "zoneset":
			t.zoneSet = true
		}
	}
	return t, err
}

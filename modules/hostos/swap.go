package hostos

import (
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/cluster"
)

// RefusesSwap reports whether the kubelet would fail on a host with swap.
func RefusesSwap(s *cluster.State) bool {
	kubelet := struct {
		FailSwapOn bool `yaml:"failSwapOn"`
	}{FailSwapOn: true}
	_ = s.Kubernetes.KubeletConfiguration.Decode(&kubelet) // kubeadm reports a value of the wrong type
	return kubelet.FailSwapOn
}

func fstab(change func(line string) string) action.Edit {
	// Mount options can hold passwords.
	return action.Edit{Path: "/etc/fstab", Secret: true, Change: func(text string) (string, error) { return mapLines(text, change), nil }}
}

func disableSwapLine(line string) string {
	if fields := strings.Fields(line); len(fields) > 2 && fields[2] == "swap" && !strings.HasPrefix(fields[0], "#") {
		return disabled + line
	}
	return line
}

// Masking swap.target stops what fstab does not list: swap units, zram and
// partitions found by their type. The odd spelling of the link tells kk's from
// one that was there before.
var (
	swapOff = action.Command{
		Unless: `[ -L /etc/systemd/system/swap.target ] && ! grep -q ^/ /proc/swaps`,
		Script: `[ -L /etc/systemd/system/swap.target ] || ln -s /dev/./null /etc/systemd/system/swap.target || exit
! grep -q ^/ /proc/swaps || swapoff -a`,
	}
	swapOn = action.Command{
		Unless: `[ "$(readlink /etc/systemd/system/swap.target)" != /dev/./null ]`,
		Script: `swapon -a; rm /etc/systemd/system/swap.target`,
	}
)

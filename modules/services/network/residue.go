package network

import (
	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/runtime/config"
)

var residueScript = sh.Read(scripts, "residue")

// removeResidue clears what Calico, Flannel and Cilium leave on a host, apart from iptables rules.
func removeResidue(n config.Network) action.Command {
	c := action.Command{Script: residueScript}
	for _, pods := range n.PodCIDRs {
		c.Args = append(c.Args, pods.String())
	}
	return c
}

package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const brokenKubeadm = "v1.35.0"

// route returns the releases that lead from the oldest version that runs to the
// target. A minor on the way gets its newest release on offer. One that has been
// begun, which newest shows, is finished at that release or a later one.
func route(oldest, newest, target config.Version, offered []config.Version) ([]config.Version, error) {
	if newest.Compare(target) > 0 {
		return nil, refusal.Input(fmt.Sprintf("Choose %s or later. To go back, delete the cluster and restore a backup from before the upgrade.", newest),
			"the cluster runs Kubernetes %s, and kk does not downgrade it to %s", newest, target)
	}
	var hops []config.Version
	var missing []string
	for minor := min(oldest.Minor()+1, target.Minor()); minor < target.Minor(); minor++ {
		// Nodes may lag behind a control plane that has left this minor.
		if minor < newest.Minor() {
			continue
		}
		fits := slices.DeleteFunc(slices.Clone(offered), func(v config.Version) bool { return v.Minor() != minor || v.Compare(newest) < 0 })
		if len(fits) == 0 {
			missing = append(missing, fmt.Sprintf("v1.%d", minor))
			continue
		}
		hops = append(hops, slices.MaxFunc(fits, config.Version.Compare))
	}
	if missing != nil {
		return nil, refusal.Input("Export an artifact with kk artifact export --with-kubernetes, one release for each minor, and add it with another -a.",
			"Kubernetes cannot skip a minor, and the way from %s to %s lacks a release of %s", oldest, target, strings.Join(missing, " and "))
	}
	hops = append(hops, target)
	for _, hop := range hops {
		if hop.String() == brokenKubeadm && oldest != hop {
			return nil, refusal.Input("Choose a later patch of v1.35; export it with kk artifact export --with-kubernetes.",
				"kubeadm %s cannot finish an upgrade: it fails on the file of flags that it has emptied (kubernetes#136127)", hop)
		}
	}
	return hops, nil
}

// steppingStone returns a release of the minor that runs, for a first hop that only takes etcd to a patch from which it can go on.
func steppingStone(oldest, next config.Version, offered []config.Version) (stone config.Version, found bool) {
	for _, v := range offered {
		if v.Minor() == oldest.Minor() && v.Minor() < next.Minor() && v.Compare(oldest) >= 0 && (!found || v.Compare(stone) > 0) {
			stone, found = v, true
		}
	}
	return stone, found
}

// forward keeps what is newer than the offer: a release must not take a
// component back.
func forward(running, offered artifact.Versions) artifact.Versions {
	keep := func(offered *string, running string) {
		if cluster.Newer(running, *offered) {
			*offered = running
		}
		*offered = cmp.Or(*offered, running)
	}
	keep(&offered.Etcd, running.Etcd)
	keep(&offered.Containerd, running.Containerd)
	keep(&offered.Runc, running.Runc)
	keep(&offered.CNI, running.CNI)
	keep(&offered.CoreDNS, running.CoreDNS)
	keep(&offered.NodeCache, running.NodeCache)
	keep(&offered.MetalLB, running.MetalLB)
	return offered
}

// etcdFloors holds, for a minor of etcd 3, the first patch that may go on to the next.
var etcdFloors = map[int]int{5: 32, 6: 11}

// checkEtcdStep refuses a step that etcd does not support.
func checkEtcdStep(from, to config.Version, kubernetes string) error {
	const leave = "or leave etcd as it is with --with-etcd=false."
	floor := etcdFloors[from.Minor()]
	switch {
	case to.Major() != from.Major(), to.Minor() > from.Minor()+1:
		return refusal.Input(fmt.Sprintf("First run kk upgrade to %s with an artifact whose Manifest names an etcd %d.%d, %s", kubernetes, from.Major(), from.Minor()+1, leave),
			"etcd cannot skip a minor, and would go from %s to %s", from, to)
	case to.Minor() > from.Minor() && from.Patch() < floor:
		return refusal.Input(fmt.Sprintf("Add an artifact of %s that has such an etcd with another -a, %s", kubernetes, leave),
			"etcd must be at v%d.%d.%d or later before it goes to %s, and would be at %s", from.Major(), from.Minor(), floor, to, from)
	}
	return nil
}

package plan

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// fixedFlags say where a component finds the cluster's data and identity. With another value
// it would start well, on what looks like another cluster, so no proof could catch the change.
var fixedFlags = struct{ apiServer, controllerManager, kubelet, etcd []string }{
	apiServer:         []string{"etcd-prefix", "service-cluster-ip-range", "storage-backend"},
	controllerManager: []string{"cluster-cidr", "service-cluster-ip-range"},
	kubelet:           []string{"root-dir", "cert-dir"},
	etcd:              []string{"name", "data-dir", "wal-dir"},
}

func refuseFixedFlags(c Cluster) error {
	var errs []error
	compare := func(key string, names []string, has []config.Arg, wanted func(name string) string) {
		for _, name := range names {
			if live := cluster.Flag(has, name); live != wanted(name) {
				setting := name + " in " + key
				if name == "root-dir" {
					setting = "kubernetes.kubeletDataDir or " + setting
				}
				errs = append(errs, cannotChange(setting, cmp.Or(live, "none"), cmp.Or(wanted(name), "none")))
			}
		}
	}
	in := func(args []config.Arg) func(string) string {
		return func(name string) string { return cluster.Flag(args, name) }
	}
	k := c.Kubernetes
	if c.Live != nil {
		compare("kubernetes.apiserverArgs", fixedFlags.apiServer, c.Live.APIServerArgs, in(k.APIServerArgs))
		compare("kubernetes.controllerManagerArgs", fixedFlags.controllerManager, c.Live.ControllerManagerArgs, in(k.ControllerManagerArgs))
	}
	if c.Live != nil && c.Live.StackedEtcd {
		compare("etcd.extraArgs", fixedFlags.etcd, c.Live.EtcdArgs, func(name string) string { return cluster.EtcdFlag(c.Etcd, name) })
	}
	// One node that has the file's is enough: the others have drifted, and are mended.
	var kubelets []error
	for _, h := range c.HostsWith(config.RoleKubernetes) {
		if found := c.Found.Host(h.Name); c.Found.IsMember(h.Name) && found.HasKubeletUnit {
			before := len(errs)
			if compare("kubernetes.kubeletArgs", fixedFlags.kubelet, found.KubeletFlags, in(k.KubeletArgs)); len(errs) == before {
				return errors.Join(errs...)
			}
			errs, kubelets = errs[:before], slices.Clone(errs[before:])
		}
	}
	return errors.Join(append(errs, kubelets...)...)
}

// refuseRuinousFlags names those with which no cluster of kk's can run.
func refuseRuinousFlags(c Cluster) error {
	var errs []error
	if allowed, err := strconv.ParseBool(cluster.Flag(c.Kubernetes.APIServerArgs, "anonymous-auth")); err == nil && !allowed {
		errs = append(errs, refusal.Input("Remove it. To keep anonymous users to /livez and /readyz, list those paths under anonymous.conditions in a file, and name that with authentication-config.",
			"anonymous-auth=false in kubernetes.apiserverArgs turns away the kubelet's probes, so the API server would be killed every four minutes"))
	}
	if forced, _ := strconv.ParseBool(cluster.EtcdFlag(c.Etcd, "force-new-cluster")); forced {
		errs = append(errs, refusal.Input("Remove it. kk etcd restore brings back an etcd that has lost its quorum.",
			"force-new-cluster in etcd.extraArgs would make each member a cluster of its own"))
	}
	return errors.Join(errs...)
}

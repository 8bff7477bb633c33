package etcd

import (
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/etcdkind"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/origin"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/templates"
)

const envPrefix = "ETCD_"

// tuning returns the file's settings as etcd's environment, extraArgs last.
func tuning(e config.Etcd) []config.EnvVar {
	var all []config.EnvVar
	for _, t := range origin.TuningOf(e) {
		if t.Value != "" {
			all = append(all, t.EnvVar)
		}
	}
	return override(all, e.ExtraArgs)
}

func override(defaults, over []config.EnvVar) []config.EnvVar {
	defaults = slices.DeleteFunc(defaults, func(d config.EnvVar) bool {
		return slices.ContainsFunc(over, func(o config.EnvVar) bool { return o.Name == d.Name })
	})
	return append(defaults, over...)
}

// ForKubeadm returns the settings of kubeadm's etcd. etcd will not start with
// a variable that one of kubeadm's flags shadows, so its own become flags.
func ForKubeadm(e config.Etcd) (args []config.Arg, env []config.EnvVar) {
	if e.HeartbeatInterval == 250*time.Millisecond && e.ElectionTimeout == 5*time.Second {
		// These defaults are the service's. kubeadm's etcd keeps its own, as in KubeKey.
		e.HeartbeatInterval, e.ElectionTimeout = 0, 0
	}
	for _, v := range tuning(e) {
		if name, ok := strings.CutPrefix(v.Name, envPrefix); ok {
			args = append(args, config.Arg{Name: strings.ReplaceAll(strings.ToLower(name), "_", "-"), Value: v.Value})
		} else {
			env = append(env, v)
		}
	}
	return args, env
}

// environment is the same from a member's first start to its last, whoever the
// others are, so no change of members restarts it. It cannot start a cluster:
// a member that has lost its data fails, and does not come up empty.
func environment(spec cluster.Spec, h config.Host) []config.EnvVar {
	member, ctl := "member-"+h.Name, spec.EtcdKind().ForCtl(h)
	return override([]config.EnvVar{
		{Name: "ETCD_NAME", Value: spec.EtcdKind().Name(h)},
		{Name: "ETCD_DATA_DIR", Value: spec.Etcd.DataDir},
		{Name: "ETCD_ADVERTISE_CLIENT_URLS", Value: spec.EtcdClientURL(h)},
		{Name: "ETCD_LISTEN_CLIENT_URLS", Value: spec.EtcdClientURL(h) + "," + ctl.Endpoints[0]},
		{Name: "ETCD_INITIAL_ADVERTISE_PEER_URLS", Value: spec.EtcdPeerURL(h)},
		{Name: "ETCD_LISTEN_PEER_URLS", Value: spec.EtcdPeerURL(h)},
		{Name: "ETCD_INITIAL_CLUSTER", Value: spec.EtcdKind().Name(h) + "=" + spec.EtcdPeerURL(h)},
		{Name: "ETCD_INITIAL_CLUSTER_STATE", Value: "existing"},
		{Name: "ETCD_INITIAL_CLUSTER_TOKEN", Value: "k8s_etcd"},
		{Name: "ETCD_CLIENT_CERT_AUTH", Value: "true"},
		{Name: "ETCD_TRUSTED_CA_FILE", Value: etcdkind.CAPath},
		{Name: "ETCD_CERT_FILE", Value: etcdkind.CertPath(member)},
		{Name: "ETCD_KEY_FILE", Value: etcdkind.KeyPath(member)},
		{Name: "ETCD_PEER_CLIENT_CERT_AUTH", Value: "true"},
		{Name: "ETCD_PEER_TRUSTED_CA_FILE", Value: etcdkind.CAPath},
		{Name: "ETCD_PEER_CERT_FILE", Value: etcdkind.CertPath(member)},
		{Name: "ETCD_PEER_KEY_FILE", Value: etcdkind.KeyPath(member)},
		{Name: "ETCDCTL_ENDPOINTS", Value: ctl.Endpoints[0]},
		{Name: "ETCDCTL_CACERT", Value: ctl.CAFile},
		{Name: "ETCDCTL_CERT", Value: ctl.CertFile},
		{Name: "ETCDCTL_KEY", Value: ctl.KeyFile},
	}, tuning(spec.Etcd))
}

func envFile(spec cluster.Spec, h config.Host) action.Copy {
	return action.Template{Template: templates.EtcdEnv, Data: environment(spec, h), Dest: EnvPath, Mode: 0o600, Scope: kube.Scope}.Copy()
}

func unitFile(unproxied bool) action.Copy {
	data := struct {
		FirstStart string
		Unproxied  bool
	}{firstStartPath, unproxied}
	return action.Template{Template: templates.EtcdUnit, Data: data, Dest: unitPath, Mode: 0o644, Scope: kube.Scope}.Copy()
}

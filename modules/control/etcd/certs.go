package etcd

import (
	"bytes"
	"context"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/etcdkind"
	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// identities lists the certificates that h needs.
func identities(spec cluster.Spec, h config.Host) []identity {
	var ids []identity
	if h.Has(config.RoleEtcd) {
		names := []string{"localhost", cluster.Loopback.String(), h.Name, h.Name + "." + spec.Kubernetes.ClusterName, h.InternalAddress.String()}
		ids = append(ids, identity{file: "member-" + h.Name, names: names}, identity{file: "admin-" + h.Name})
	}
	if h.Has(config.RoleControlPlane) {
		// The second is for the monitoring and the scripts of those who come from KubeKey.
		ids = append(ids, identity{file: etcdkind.APIClient}, identity{file: "node-" + h.Name})
	}
	return ids
}

// certificateTasks give each host the certificates that it needs. The CA's key lives
// on the etcd hosts alone. etcd and the API server pick up a new certificate as they run.
func (e Store) certificateTasks(wanted bool) []task.Task {
	c := &certificates{Store: e, wanted: wanted && e.want.EtcdKind().AsService()}
	hosts := task.Union(serviceHosts(e.want), cluster.Masters).Where(func(*runtime.Host) bool { return c.wanted })
	return []task.Task{
		task.RemoteTask{Name: "keys", Desc: "Read etcd's certificates", Hosts: hosts, Action: action.Look(c.read)},
		cluster.Decide("ca", "Find etcd's CA", c.findAuthority),
		task.RemoteTask{Name: "certificates", Desc: "Issue etcd's certificates", Hosts: hosts, Action: action.Func(c.plan)},
	}
}

type certificates struct {
	Store
	wanted bool
	found  task.PerHost[map[string]pki.Pair]
	ca     *authority
}

func (c *certificates) read(ctx context.Context, h *runtime.Host) error {
	names := []string{"ca"}
	for _, id := range identities(c.want.Spec, h.Host) {
		names = append(names, id.file)
	}
	var paths []string
	for _, name := range names {
		paths = append(paths, etcdkind.CertPath(name), etcdkind.KeyPath(name))
	}
	texts, err := cluster.ReadFiles(ctx, h, paths...)
	if err != nil {
		return err
	}
	found := map[string]pki.Pair{}
	for i, name := range names {
		found[name] = pki.Pair{Cert: texts[2*i], Key: texts[2*i+1]}
	}
	c.found.Set(h, found)
	return nil
}

// findAuthority takes the CA of the members that have data. Only while there
// are none may another, or a new one, do.
func (c *certificates) findAuthority(_ context.Context, rt *runtime.Runtime) (err error) {
	if !c.wanted {
		return nil
	}
	var unused *authority
	var member, holder *runtime.Host
	for _, h := range rt.Role(config.RoleEtcd) {
		ca, err := parseAuthority(c.found.Get(h)["ca"])
		hasData := c.now.Host(h).Etcd.Data
		if hasData {
			member = h
		}
		switch {
		case err != nil:
		case !hasData && unused == nil:
			unused = ca
		case !hasData:
		case c.ca == nil:
			c.ca, holder = ca, h
		case !bytes.Equal(ca.Cert, c.ca.Cert):
			return refusal.New("Take one of them out of the file.", "%s and %s have different CAs, so they are members of two etcd clusters", holder.Name, h.Name)
		}
	}
	switch {
	case c.ca != nil:
	case member != nil:
		return refusal.New("Put them back from a backup, or bring back an etcd host that has them.",
			"%s has etcd's data, but no member that answers has %s and its key", member.Name, etcdkind.CAPath)
	case unused != nil:
		c.ca = unused
	default:
		c.ca, err = newAuthority(time.Now())
	}
	return err
}

func (c *certificates) plan(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	if c.ca == nil {
		return action.Plan{}, action.ErrNotYet
	}
	files, err := c.files(h.Host, c.found.Get(h), time.Now())
	if err != nil {
		return action.Plan{}, err
	}
	return files.Plan(ctx, h)
}

// files returns what h lacks, given the pairs that it has.
func (c *certificates) files(h config.Host, found map[string]pki.Pair, now time.Time) (action.Copies, error) {
	var files action.Copies
	if !bytes.Equal(found["ca"].Cert, c.ca.Cert) {
		files = append(files, public(etcdkind.CAPath, action.Bytes(c.ca.Cert)))
	}
	if h.Has(config.RoleEtcd) && !bytes.Equal(found["ca"].Key, c.ca.Key) {
		files = append(files, private(etcdkind.CAKeyPath, action.Bytes(c.ca.Key)))
	}
	for _, id := range identities(c.want.Spec, h) {
		// The earlier tool's names have served so far.
		if c.ca.accepts(found[id.file], id, now) || (c.want.Inherits(&runtime.Host{Host: h}) && c.ca.accepts(found[id.file], identity{}, now)) {
			continue
		}
		p, err := c.ca.issue(id, now)
		if err != nil {
			return nil, err
		}
		files = append(files, public(etcdkind.CertPath(id.file), action.Bytes(p.Cert)), private(etcdkind.KeyPath(id.file), action.Bytes(p.Key)))
	}
	return files, nil
}

// A certificate is no secret, but its diff would tell nobody anything.
func public(dest string, source action.Source) action.Copy {
	return action.Copy{Source: source, Dest: dest, Mode: 0o644, Scope: kube.Scope, Secret: true}
}

func private(dest string, source action.Source) action.Copy {
	return action.Copy{Source: source, Dest: dest, Mode: 0o600, Scope: kube.Scope, Secret: true}
}

// externalFiles are the user's own, which go from the workstation to each control plane.
func externalFiles(spec cluster.Spec) action.Copies {
	var files action.Copies
	given := spec.Etcd.External
	if given.CAFile != "" {
		files = append(files, public(etcdkind.CAPath, action.LocalFile(given.CAFile)))
	}
	if given.CertFile != "" {
		files = append(files, public(etcdkind.CertPath(etcdkind.APIClient), action.LocalFile(given.CertFile)), private(etcdkind.KeyPath(etcdkind.APIClient), action.LocalFile(given.KeyFile)))
	}
	return files
}

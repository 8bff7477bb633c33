package pipelines

import (
	"cmp"

	"github.com/kubekeel/kubekeel/modules/backup"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/endpoint"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/survey"
)

// Backup saves etcd's data and the cluster's keys. It needs no API.
func Backup(o backup.Output) Command {
	return func(r Request) (*operation.Operation, error) {
		q := inquire(r)
		return &operation.Operation{
			Name: "etcd backup", ReadOnly: true, SkipUnreachable: true,
			Survey: []step{q.anyOwner},
			Graph:  q.unplanned(func(s *site) { s.Change(backup.Save(s.want, s.etcd, o)) }),
		}, backup.CheckOutput(o.Path, r.Name)
	}
}

// backUp saves the cluster in the work directory before an event, if that is due and etcd is kk's.
func (s *site) backUp(event string, isDue bool) operation.Change {
	var o backup.Output
	if isDue && s.want.ManagesEtcd() {
		o.Path = backup.PathBefore(s.want, event)
	}
	return s.Change(backup.Save(s.want, s.etcd, o))
}

// Rollback restores the backup with which the last hop of an upgrade began, with that release's programs.
func Rollback(r Request) (*operation.Operation, error) {
	file, err := backup.OpenLastHop(r.WorkDir, r.Spec)
	if err != nil {
		return nil, err
	}
	// The file names the release that the upgrade went to, if any.
	r.Kubernetes.Version = file.Versions.Kubernetes
	op, err := Restore(func() (*backup.File, error) { return file, nil })(r)
	if op != nil {
		op.Name = "upgrade --rollback"
	}
	return op, err
}

// Restore brings a backup back on the first control plane. [CreateCluster] then adds the other hosts.
func Restore(open func() (*backup.File, error)) Command {
	return func(r Request) (*operation.Operation, error) {
		file, err := open()
		if err != nil {
			return nil, err
		}
		saved, err := file.Origin()
		if saved != nil {
			r.Spec, err = r.filled(r.Cluster, saved)
		}
		return restore(r, file), cmp.Or(err, file.Fits(r.Spec))
	}
}

func restore(r Request, file *backup.File) *operation.Operation {
	q := inquire(r)
	want := plan.Restoration{Cluster: q.undecided()}
	fit := planTask(q, "backup", "Check the hosts against the backup", &want, func(r plan.Request, found survey.Found) (plan.Restoration, error) {
		return plan.Restore(r, found, file.Saved())
	})
	return &operation.Operation{
		Name:   "etcd restore",
		Survey: []step{q.hosts(plan.NoOthers, fit)},
		Graph: func() *operation.Graph {
			s, rest := q.site(want.Cluster), func() (*operation.Operation, error) { return CreateCluster(r) }
			if want.Needless {
				// An earlier rollback may have been cut off in that stage.
				return &operation.Graph{Next: rest}
			}
			restoration := backup.NewRestore(want, s.now, s.api, file)
			if file.Saved().Undoes != "" {
				s.Check(restoration.Losses())
			}
			return s.restore(restoration, rest)
		},
	}
}

func (s *site) restore(r *backup.Restore, rest operation.Stage) *operation.Graph {
	// The next stage's files are checked now too, while the old cluster still runs.
	s.checkAddons(s.checkSupply(s.Check(s.preflight.Module()))[0])
	seed := cluster.Group{Hosts: cluster.Masters.Where(s.want.IsSeed)}
	_, _, pushed := s.prepareHosts(s.claim())
	cleared := s.InOrder(pushed, s.containerd.Module(seed), s.images.Core(seed), r.Clear())
	restored := s.InOrder(cleared, s.kubelets.Module(s.stock, seed), s.etcd.Install(s.stock), r.Data())
	running := s.Change(s.etcd.Module(), restored)
	started := s.InOrder(running, endpoint.Seed(s.want), s.planes.Init())
	truthful := s.InOrder(started, s.planes.Settings(), r.Nodes())
	// Any of these without the others leaves no cluster, or two.
	whole := []operation.Change{cleared, restored, running, started, truthful}
	for _, part := range whole {
		s.Guard(operation.Safeguard{Change: part, Does: "a restore cannot do without", Protects: whole})
	}
	if s.want.Selects(cleared.String(), "aside") {
		s.Next = rest
	}
	return s.Graph
}

package pipelines

import (
	"cmp"
	"context"
	"slices"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/adoption"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/membership/join"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/secret"
)

// Adopt makes a running cluster kk's, or gives kk's own its records back. It restarts nothing.
func Adopt(r Request) (*operation.Operation, error) {
	q := inquire(r)
	want := q.undecided()
	takeable := func(c plan.Cluster) error { return cmp.Or(plan.Adoptable(c), adoption.RefuseKinds(c)) }
	study := func() pipeline.Module {
		return surveying(q.decide("describe", "Read how the cluster is set up", q.study))
	}
	return &operation.Operation{
		Name:   "adopt",
		Survey: []step{q.hosts(takeable), q.anyCluster, study, planInto(q, &want, plan.Adopt)},
		Graph:  func() *operation.Graph { return q.site(want).adopt() },
	}, nil
}

func (q *inquiry) study(ctx context.Context, rt *runtime.Runtime) error {
	found := q.survey.Found()
	evidence, err := adoption.Gather(ctx, adoption.Unrecorded(rt, found), found, q.api, adoption.Study)
	if err := cmp.Or(err, evidence.RefuseUnfit(), adoption.RefuseStrangers(q.undecided())); err != nil {
		return err
	}
	switch {
	case !q.undecided().HasControlPlane():
		err = q.compare(ctx, rt, evidence)
	case q.Origin != nil:
		// What the file has now becomes the file's, so that it can drop a flag that the cluster came with.
		again := *q.Origin
		again.Stated = again.StatedBy(q.file)
		err = q.heed(ctx, rt, &again)
	}
	q.assume(evidence)
	return err
}

// compare refuses a file that contradicts the cluster. Where it is silent, what is live holds from here on.
func (q *inquiry) compare(ctx context.Context, rt *runtime.Runtime, evidence adoption.Evidence) error {
	described, err := adoption.Describe(evidence, q.file)
	if err != nil {
		return err
	}
	for _, l := range described.Logins {
		rt.Secrets().Add(secret.New(l.Password))
	}
	if evidence.IsKKs() {
		report.Infof(ctx, "kk has built this cluster, and its records are lost.")
		return described.RefuseContradictions(described.Compare(q.file))
	}
	if err := described.RefuseContradictions(described.Fill(q.file).Differences); err != nil {
		return err
	}
	report.Infof(ctx, "%s", described.Report())
	return q.heedNew(ctx, rt, described)
}

func (s *site) adopt() *operation.Graph {
	s.Check(join.Check(s.want))
	s.Check(etcd.Check(s.want))
	s.Check(adoption.CheckEtcd(s.want, s.etcd))
	isFirst := slices.ContainsFunc(s.want.Hosts, func(h config.Host) bool { return s.want.Found.Host(h.Name).Unrecorded })
	saved := s.backUp("adoption", isFirst)
	recorded := s.Change(adoption.Records(s.want, s.now, s.api, s.planes), saved)
	s.Guard(operation.Safeguard{Change: saved, Does: "saves the cluster first", Needless: !isFirst || !s.want.ManagesEtcd(), Protects: []operation.Change{recorded}})
	s.Change(s.planes.SaveKubeconfig(), recorded)
	return s.Graph
}

// ListHosts asks the file's one host, a control plane, for the hosts of its cluster.
func ListHosts(login adoption.Login, inventory *adoption.Inventory) Command {
	return reading(adoption.Glance, func(_ *inquiry, e adoption.Evidence) error {
		*inventory = e.Inventory(login)
		return e.RefuseUnfit()
	})
}

// Describe reads the cluster of the file's hosts.
func Describe(described **adoption.Description) Command {
	return reading(adoption.Study, func(q *inquiry, e adoption.Evidence) (err error) {
		if *described, err = adoption.Describe(e, q.file); err != nil {
			return err
		}
		for _, h := range q.Hosts {
			if !q.survey.Found().Host(h.Name).Seen {
				(*described).Unexpressed = append((*described).Unexpressed, "What "+h.Name+" has of its own, since it did not answer at "+h.Address+". Correct its address.")
			}
		}
		return nil
	})
}

func reading(depth adoption.Depth, use func(*inquiry, adoption.Evidence) error) Command {
	return func(r Request) (*operation.Operation, error) {
		q := inquire(r)
		read := q.decide("describe", "Read how the cluster is set up", func(ctx context.Context, rt *runtime.Runtime) error {
			found := q.survey.Found()
			hosts := slices.DeleteFunc(rt.Hosts(), func(h *runtime.Host) bool { return !found.Host(h.Name).Seen })
			evidence, err := adoption.Gather(ctx, hosts, found, q.api, depth)
			if err != nil {
				return err
			}
			return use(q, evidence)
		})
		return &operation.Operation{
			Name: "create config", ReadOnly: true, SkipUnreachable: depth == adoption.Study,
			Survey: []step{func() pipeline.Module { return surveying(q.survey.Hosts()) }, q.anyCluster, func() pipeline.Module { return surveying(read) }},
			Graph:  q.unplanned(func(*site) {}),
		}, nil
	}
}

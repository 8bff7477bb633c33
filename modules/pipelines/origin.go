package pipelines

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/modules/adoption"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/origin"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// filled returns a file with an origin's settings wherever it is silent.
func (r Request) filled(file config.Cluster, o *origin.Origin) (cluster.Spec, error) {
	f := o.Fill(file)
	err := f.Unpack(filepath.Join(r.WorkDir, "adopted-"+file.Name))
	waiting := slices.DeleteFunc(slices.Clone(f.Differences), func(d origin.Difference) bool { return !d.Waits })
	return cluster.Spec{Cluster: f.Cluster, Origin: o, Waiting: waiting}, err
}

// heed makes an origin the run's, and looks at the hosts anew, since their data may not be where the file alone would have it.
func (q *inquiry) heed(ctx context.Context, rt *runtime.Runtime, o *origin.Origin) (err error) {
	if q.Spec, err = q.filled(q.file, o); err != nil {
		return err
	}
	rt.Secrets().Add(q.Secrets()...)
	return q.survey.Again(ctx, rt, q.Spec)
}

// recall heeds the origin that the hosts have on record, if any.
func (q *inquiry) recall(ctx context.Context, rt *runtime.Runtime) error {
	found := q.survey.Found()
	for _, h := range slices.Concat(q.HostsWith(config.RoleControlPlane), q.Hosts) {
		if host := found.Host(h.Name); q.Origin == nil && host.Origin != nil && host.Cluster == q.Name {
			return q.heed(ctx, rt, host.Origin)
		}
	}
	return nil
}

// anyOwner looks at the hosts of one cluster, whoever has built it.
func (q *inquiry) anyOwner() pipeline.Module {
	return surveying(q.survey.Hosts(), q.recognize(adoption.Study), q.standing(plan.NoOthers))
}

// recognize lets a command that only looks take the hosts as an adoption would record them.
func (q *inquiry) recognize(depth adoption.Depth) task.Task {
	return q.decide("recognize", "Read the hosts that kk has no record of", func(ctx context.Context, rt *runtime.Runtime) error {
		if err := q.recall(ctx, rt); err != nil {
			return err
		}
		found := q.survey.Found()
		hosts := adoption.Unrecorded(rt, found)
		masters := slices.DeleteFunc(rt.Role(config.RoleControlPlane), func(h *runtime.Host) bool { return found.Host(h.Name).CA == "" })
		if len(hosts) == 0 || len(masters) == 0 {
			return nil
		}
		ca := found.Host(masters[0].Name).CA
		hosts = slices.DeleteFunc(hosts, func(h *runtime.Host) bool { return cmp.Or(found.Host(h.Name).CA, ca) != ca })
		if !q.undecided().HasControlPlane() {
			// The hosts tell enough where the API does not, and the check of health says why that is.
			_ = q.survey.ReadCluster(deadline.Hurry(ctx, 0.1), rt, q.api)
		}
		evidence, err := adoption.Gather(ctx, hosts, q.survey.Found(), q.api, depth)
		if err != nil {
			return err
		}
		if !q.undecided().HasControlPlane() && !evidence.IsKKs() {
			described, err := adoption.Describe(evidence, q.file)
			if err == nil {
				err = q.heedNew(ctx, rt, described)
			}
			if err != nil {
				return err
			}
		}
		q.assume(evidence)
		return nil
	})
}

func (q *inquiry) heedNew(ctx context.Context, rt *runtime.Runtime, d *adoption.Description) error {
	d.Stated = d.StatedBy(q.file)
	return q.heed(ctx, rt, &d.Origin)
}

// assume gives each host of the evidence the record that an adoption writes.
func (q *inquiry) assume(e adoption.Evidence) {
	var offered artifact.Versions
	if offline, has := q.Supplier.(supply.Offline); has && e.Live != nil {
		offered, _ = offline.Versions(e.Live.Version) // what runs tells most of them
	}
	shared, found := e.Shared(q.Spec, offered), q.survey.Found()
	for _, h := range slices.Backward(q.HostsWith(config.RoleControlPlane)) {
		if found.IsMember(h.Name) {
			shared = found.Host(h.Name).Record
		}
	}
	for _, h := range e.Hosts {
		q.survey.Assume(h.Name, h.Record(shared))
	}
}

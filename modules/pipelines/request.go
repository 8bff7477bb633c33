// Package pipelines holds each of the installer's operations: how it looks, which plan it makes, and the order of its modules.
package pipelines

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/planefiles"
	"github.com/kubekeel/kubekeel/modules/health/status"
	"github.com/kubekeel/kubekeel/modules/host/preflight"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Request is what a command line asks for.
type Request struct {
	plan.Request
	// Supplier is nil for a command that installs nothing.
	Supplier supply.Supplier
	// Kubeconfig is the path on the control planes, if it is not kubeadm's.
	Kubeconfig string
	// Findings, if set, receives preflight's table as JSON lines.
	Findings io.Writer
}

// Command builds an operation.
type Command func(Request) (*operation.Operation, error)

// inquiry is the first two steps of an operation: looking and deciding.
type inquiry struct {
	Request
	// file is as the user wrote it. The Request's gets an adopted cluster's origin, once that is known.
	file   config.Cluster
	survey *survey.Survey
	// api keeps its connections from the survey to the last change.
	api kube.API
	// explain, if set, may turn a refusal into preflight's table.
	explain func(*site) *preflight.Checks
	// canMend says that an API which does not answer is no reason to wait, or to fail.
	canMend bool
}

func inquire(r Request) *inquiry {
	r.Catalog, r.Now, r.PlaneFiles = r.Supplier, time.Now(), planefiles.Read(&r.Cluster)
	return &inquiry{Request: r, file: r.Cluster, survey: survey.New(r.Spec), api: kube.NewAPI(r.Kubeconfig)}
}

// undecided is the file with what has been found so far.
func (q *inquiry) undecided() plan.Cluster {
	return plan.Undecided(q.Request.Request, q.survey.Found())
}

// step is a part of a survey.
type step = func() pipeline.Module

func surveying(tasks ...task.Task) pipeline.Module {
	return pipeline.Module{Name: "survey", Tasks: tasks}
}

// hosts looks at the hosts, and refuses those that the operation must not touch. It needs no API.
func (q *inquiry) hosts(expect plan.Expect, then ...task.Task) step {
	return func() pipeline.Module {
		return surveying(append([]task.Task{q.survey.Hosts(), q.standing(expect)}, then...)...)
	}
}

func (q *inquiry) standing(expect plan.Expect) task.Task {
	return q.decide("standing", "See whose the hosts are", func(ctx context.Context, rt *runtime.Runtime) error {
		if err := q.recall(ctx, rt); err != nil {
			return err
		}
		return expect(q.undecided())
	})
}

// finishRestarts ends a restart that an earlier run began, without which the API may
// not answer. It refuses a selection that leaves that out.
func (q *inquiry) finishRestarts() pipeline.Module {
	s, m := q.site(q.undecided()), surveying()
	for _, t := range []task.RemoteTask{s.containerd.Resume(), s.kubelets.Resume(), s.endpoint.Resume(), s.etcd.Resume(), s.pods.Resume()} {
		if !q.Selects(m.Name, t.Name) {
			t.Action = action.Look(func(context.Context, *runtime.Host) error {
				return operation.LeftOut(m.Name+"/"+t.Name, "finishes an interrupted restart")
			})
		}
		m.Tasks = append(m.Tasks, t)
	}
	return m
}

// ownCluster asks the API, if a control plane is the cluster's.
func (q *inquiry) ownCluster() pipeline.Module { return q.cluster(q.undecided().HasControlPlane()) }

// anyCluster asks the API, whoever built the cluster.
func (q *inquiry) anyCluster() pipeline.Module { return q.cluster(true) }

func (q *inquiry) cluster(exists bool) pipeline.Module {
	api := q.site(q.undecided()).api
	read := q.decide("cluster", "Read the live cluster", func(ctx context.Context, rt *runtime.Runtime) error {
		if !exists {
			return nil
		}
		read := q.survey.ReadCluster
		if q.canMend {
			read = q.survey.GlanceAtCluster
		}
		err := read(ctx, rt, api)
		switch _, isSilent := errors.AsType[survey.SilenceError](err); {
		case !isSilent || !q.undecided().HasControlPlane():
			return err
		case q.canMend:
			report.Infof(ctx, "kk first mends the hosts, since %v", err)
			return nil
		}
		return status.Silence(ctx, q.undecided(), rt, err)
	})
	// A cluster whose hosts have just booted needs a moment.
	read.Attempts, read.Delay = 12, 2*time.Second
	return surveying(read)
}

func (q *inquiry) decide(name, desc string, decide func(context.Context, *runtime.Runtime) error) task.LocalTask {
	return cluster.Decide(name, desc, func(ctx context.Context, rt *runtime.Runtime) error {
		err := decide(ctx, rt)
		if err != nil && q.explain != nil {
			return q.explain(q.site(q.undecided())).Explain(ctx, rt, err)
		}
		return err
	})
}

// planner is a function of the package plan.
type planner[W remarked] func(plan.Request, survey.Found) (W, error)

type remarked interface{ Remarks() []report.Notice }

// planInto is the last part of a survey, after which want never changes.
func planInto[W remarked](q *inquiry, want *W, decide planner[W]) step {
	return func() pipeline.Module { return surveying(planTask(q, "versions", "Make the plan", want, decide)) }
}

func planTask[W remarked](q *inquiry, name, desc string, want *W, decide planner[W]) task.Task {
	return q.decide(name, desc, func(ctx context.Context, _ *runtime.Runtime) (err error) {
		if *want, err = decide(q.Request.Request, q.survey.Found()); err != nil {
			return err
		}
		for _, remark := range (*want).Remarks() {
			say[remark.Level](ctx, "%s", remark.Text)
		}
		return nil
	})
}

var say = [...]func(context.Context, string, ...any){report.Debug: report.Debugf, report.Info: report.Infof, report.Warning: report.Warnf}

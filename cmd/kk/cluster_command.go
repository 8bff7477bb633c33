package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/pipelines"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// clusterCommand is what the commands that work on a cluster have in common.
type clusterCommand struct {
	file fileFlags
	// bundle is nil for a command that installs nothing.
	bundle     *bundleFlags
	options    plan.Options
	kubeconfig string
	// question has a %s for the cluster and its hosts. A command that only looks has none.
	question string
	// adjust, if set, applies the flags that stand for settings of the file.
	adjust func(*config.Cluster)
}

func (o *clusterCommand) add(cmd *cobra.Command) {
	o.file.add(cmd)
	if o.bundle != nil {
		o.bundle.add(cmd)
	}
}

// run reads the file and the artifact, asks, and runs the operation.
func (o *clusterCommand) run(ctx context.Context, a *app, command pipelines.Command) error {
	o.file.MayBeAdopted = true
	c, err := o.file.load()
	if err != nil {
		return err
	}
	if o.adjust != nil {
		o.adjust(c)
	}
	r := a.request(c, o.options)
	r.Kubeconfig, r.Strict = o.kubeconfig, o.file.Strict
	if o.bundle != nil {
		supplier, done, err := o.bundle.open(a, c)
		if err != nil {
			return err
		}
		defer done()
		r.Supplier = supplier
	}
	op, err := command(r)
	if err != nil {
		return err
	}
	s, err := a.open(c, o.file.local, a.newView())
	if err != nil {
		return err
	}
	defer s.close()
	if err := op.Validate(s.options()); err != nil {
		return err
	}
	if o.question != "" && !a.yes && !a.dryRun {
		if err := s.confirm(ctx, op, fmt.Sprintf(o.question, describe(c))); err != nil {
			return err
		}
		// The hosts may have changed while the question stood.
		if op, err = command(r); err != nil {
			return err
		}
	}
	summary, err := operation.Run(ctx, s.runtime, op, s.options())
	return s.end(ctx, summary, err)
}

func (a *app) request(c *config.Cluster, o plan.Options) pipelines.Request {
	o.WorkDir, o.Only, o.Skip = a.workDir, a.only, a.skip
	r := pipelines.Request{Request: plan.Request{Spec: cluster.Spec{Cluster: *c}, Options: o}}
	if a.json {
		r.Findings = a.stdout
	}
	return r
}

const hostsNamed = 8

// describe names a cluster and its hosts, for a question.
func describe(c *config.Cluster) string {
	var names []string
	for _, h := range c.Hosts[:min(len(c.Hosts), hostsNamed)] {
		names = append(names, fmt.Sprintf("%s (%s)", h.Name, h.Address))
	}
	text := "cluster " + c.Name + " on " + strings.Join(names, ", ")
	if more := len(c.Hosts) - hostsNamed; more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// clusterCommand is what the commands that work on a cluster have in common.
type clusterCommand struct {
	file fileFlags
	// bundle is nil for a command that installs nothing.
	bundle  *bundleFlags
	options cluster.Options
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
func (o *clusterCommand) run(ctx context.Context, a *app, first operation.Stage) error {
	c, err := o.file.load()
	if err != nil {
		return err
	}
	if o.adjust != nil {
		o.adjust(c)
	}
	o.options.WorkDir, o.options.Only, o.options.Skip = a.workDir, a.only, a.skip
	if a.json {
		o.options.Findings = a.stdout
	}
	if o.bundle != nil {
		supplier, done, err := o.bundle.open(a, c)
		if err != nil {
			return err
		}
		defer done()
		o.options.Supplier = supplier
	}
	fresh := func() *cluster.State { return cluster.New(new(*c), o.options) }
	op, err := first(fresh())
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
		if op, err = first(fresh()); err != nil {
			return err
		}
	}
	summary, err := operation.Run(ctx, s.runtime, op, fresh, s.options())
	return s.end(ctx, summary, err)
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

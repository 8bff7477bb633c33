package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// operation is what the commands that work on a cluster have in common.
type operation struct {
	file fileFlags
	// bundle is nil for a command that installs nothing.
	bundle  *bundleFlags
	options cluster.Options
	// question has a %s for the cluster and its hosts. A command that only looks has none.
	question string
	// adjust, if set, applies the flags that stand for settings of the file.
	adjust func(*config.Cluster)
	// next, if set, returns the stage that follows one that has succeeded, or nil.
	next func() stage
}

// stage builds a pipeline. Each starts from what the hosts say, as a new command would.
type stage func(*cluster.State) (pipeline.Pipeline, error)

func (o *operation) add(cmd *cobra.Command) {
	o.file.add(cmd)
	if o.bundle != nil {
		o.bundle.add(cmd)
	}
}

// run reads the file and the artifact, asks, and runs the pipeline.
func (o *operation) run(ctx context.Context, a *app, build stage) error {
	c, err := o.file.load()
	if err != nil {
		return err
	}
	if o.adjust != nil {
		o.adjust(c)
	}
	o.options.WorkDir = a.workDir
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
	p, err := build(cluster.New(new(*c), o.options))
	if err != nil {
		return err
	}
	s, err := a.open(c, o.file.local, a.newView())
	if err != nil {
		return err
	}
	defer s.close()
	var question string
	if o.question != "" {
		question = fmt.Sprintf(o.question, describe(c))
	}
	// A dry run cannot look past a stage that it has not carried out.
	for err = s.run(ctx, p, question); err == nil && o.next != nil && !a.dryRun; err = s.run(ctx, p, "") {
		if build = o.next(); build == nil {
			break
		}
		if p, err = build(cluster.New(new(*c), o.options)); err != nil {
			break
		}
	}
	return err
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

package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/kube/steps"
	"github.com/kubekeel/kubekeel/modules/supply/export"
	"github.com/kubekeel/kubekeel/runtime/config"
)

func init() {
	register("", validateCommand)
	register("", schemaCommand)
}

const (
	kindCluster  = "Cluster"
	kindManifest = "Manifest"
	kindPipeline = "Pipeline"
)

type validateFlags struct {
	fileFlags
	// cluster, set and vars are for a Pipeline file.
	cluster   string
	set, vars []string
}

// verdict is what kk says of a valid file. Its JSON has one shape for every
// kind, with empty values for what a kind lacks.
type verdict struct {
	Kind string `json:"kind"`
	config.Summary
	// detail follows "is valid." in the text.
	detail string
}

func newVerdict(kind, name string, warnings []config.Problem) verdict {
	v := verdict{Kind: kind, Summary: config.Summary{Name: name, Hosts: []config.HostSummary{}, Warnings: []string{}}}
	for _, w := range warnings {
		v.Warnings = append(v.Warnings, w.String())
	}
	return v
}

func validateCommand(a *app) *cobra.Command {
	var f validateFlags
	cmd := &cobra.Command{
		Use:   "validate -f FILE",
		Short: "Check a Cluster, Manifest or Pipeline file without connecting anywhere",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			v, err := f.validate()
			if err != nil {
				return err
			}
			return a.showVerdict(v)
		},
	}
	f.add(cmd)
	flags := cmd.Flags()
	flags.Lookup("filename").Usage = "the Cluster, Manifest or Pipeline `file`"
	flags.BoolVar(&f.SkipSecrets, "skip-secrets", false, "do not read the ${env:...} and ${file:...} secrets of a Cluster or Manifest file")
	flags.StringVar(&f.cluster, "cluster", "", "check a Pipeline's roles and hosts against this Cluster `file`")
	flags.StringArrayVar(&f.set, "set", nil, "override a Pipeline's variable, as `name=value`; may be repeated")
	flags.StringArrayVar(&f.vars, "vars", nil, "read a Pipeline's variables from a YAML `file`; may be repeated")
	return cmd
}

func (f *validateFlags) validate() (verdict, error) {
	if f.path == "" || f.local {
		return clusterVerdict(f.load())
	}
	kind, data, err := config.ReadKind(f.path, kindCluster, kindManifest, kindPipeline)
	switch {
	case err != nil:
		return verdict{}, err
	case kind == kindPipeline:
		return f.validatePipeline(data)
	case f.cluster != "" || len(f.set) > 0 || len(f.vars) > 0:
		return verdict{}, fmt.Errorf("--vars, --cluster and --set are for a Pipeline file, and %s is a %s file\n  Leave them out.", f.path, kind)
	case kind == kindManifest:
		return f.validateManifest(data)
	}
	return clusterVerdict(config.Parse(f.path, data, f.Options))
}

func clusterVerdict(c *config.Cluster, err error) (verdict, error) {
	if err != nil {
		return verdict{}, err
	}
	return verdict{kindCluster, c.Summary(), fmt.Sprintf("Its API endpoint is %s:%d (%s).", c.Endpoint.Domain, c.Endpoint.Port, c.Endpoint.Mode)}, nil
}

// validateManifest also plans the export, which is where versions and images are judged.
func (f *validateFlags) validateManifest(data []byte) (verdict, error) {
	m, err := config.ParseManifestWith(f.path, data, config.Options{SkipSecrets: f.SkipSecrets})
	if err != nil {
		return verdict{}, err
	}
	warnings := m.Warnings
	plan, err := export.Wish{Manifest: m}.Plan(func(text string) {
		if w := (config.Problem{File: f.path, Message: text}); !slices.Contains(warnings, w) {
			warnings = append(warnings, w)
		}
	})
	if err != nil {
		return verdict{}, fmt.Errorf("%s: %w", f.path, err)
	}
	if f.Strict && len(warnings) > 0 {
		return verdict{}, config.Problems(warnings)
	}
	var releases []string
	for _, v := range plan.Versions {
		releases = append(releases, v.Kubernetes)
	}
	v := newVerdict(kindManifest, cmp.Or(m.Name, filepath.Base(f.path)), warnings)
	v.KubernetesVersion = releases[0]
	v.detail = fmt.Sprintf("It bundles Kubernetes %s for %s.", strings.Join(releases, ", "), strings.Join(plan.Arches, ", "))
	return v, nil
}

func (a *app) showVerdict(v verdict) error {
	if a.json {
		return a.printJSON(v)
	}
	for _, w := range v.Warnings {
		fmt.Fprintln(a.stderr, "warning:", report.Printable(w))
	}
	fmt.Fprintf(a.stdout, "%s %s is valid. %s\n", v.Kind, report.Printable(v.Name), v.detail)
	if len(v.Hosts) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "HOST\tADDRESS\tINTERNAL\tROLES")
	for _, h := range v.Hosts {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", h.Name, h.Address, h.InternalAddress, strings.Join(h.Roles, ","))
	}
	return table.Flush()
}

func schemaCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:       "schema [cluster|pipeline]",
		Short:     "Print the JSON Schema of the Cluster file, or of the Pipeline file, for editors",
		ValidArgs: []string{"cluster", "pipeline"},
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		RunE: func(_ *cobra.Command, args []string) error {
			describe := config.Schema
			if slices.Contains(args, "pipeline") {
				describe = steps.Schema
			}
			schema, err := describe()
			if err != nil {
				return failure{err}
			}
			_, err = fmt.Fprintln(a.stdout, strings.TrimSpace(string(schema)))
			return err
		},
	}
}

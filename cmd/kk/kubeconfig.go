package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/control/access"
	"github.com/kubekeel/kubekeel/modules/pipelines"
)

func init() { register("", kubeconfigCommand) }

func kubeconfigCommand(a *app) *cobra.Command {
	var file fileFlags
	var person access.Person
	var output string
	cmd := &cobra.Command{
		Use:   "kubeconfig -f FILE [--user NAME] [-o FILE]",
		Short: "Print or save a kubeconfig: the administrator's, or a person's",
		Long: "Print or save a kubeconfig: the administrator's, or a person's.\n" +
			"A person's key never leaves this machine. They may do what RBAC grants their name and groups.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if flags := cmd.Flags(); person.Name == "" && (flags.Changed("user") || flags.Changed("group") || flags.Changed("ttl")) {
				return errors.New("--group and --ttl are for a person, and --user names none\n  Give --user NAME, or leave all three out for the administrator's kubeconfig.")
			}
			var made access.Kubeconfig
			_, err := a.look(cmd.Context(), &file, pipelines.Kubeconfig(person, output, &made))
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(made)
			case made.Path != "":
				_, err = fmt.Fprintf(a.stdout, "Wrote %s, for %s until %s.\n", made.Path, report.Printable(made.User), made.Expires.Format("2006-01-02 15:04 MST"))
			default:
				_, err = fmt.Fprint(a.stdout, made.Text)
			}
			return err
		},
	}
	file.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&person.Name, "user", "", "the person's `name`")
	flags.StringArrayVar(&person.Groups, "group", nil, "a `group` of theirs; may be repeated")
	flags.DurationVar(&person.TTL, "ttl", 24*time.Hour, "how long their certificate lasts")
	flags.StringVarP(&output, "output", "o", "", "the `file` to write, in place of stdout")
	return cmd
}

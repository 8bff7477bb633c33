package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/core/report"
)

func init() { register("hosts", hostsForgetCommand) }

func hostsForgetCommand(a *app) *cobra.Command {
	var file fileFlags
	file.HostsOnly, file.SkipSecrets = true, true
	cmd := &cobra.Command{
		Use:   "forget NAME... -f FILE",
		Short: "Drop the stored key of a reinstalled host",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, names []string) error {
			c, err := file.load()
			if err != nil {
				return err
			}
			s, err := a.open(c, file.local, a.newView())
			if err != nil {
				return err
			}
			defer s.close()
			return s.forget(names)
		},
	}
	file.add(cmd)
	return cmd
}

func (s *session) forget(names []string) error {
	for _, name := range names {
		if s.runtime.Host(name) == nil {
			return fmt.Errorf("the file has no host named %q", name)
		}
	}
	for _, name := range names {
		text := "would forget the key of " + name
		if !s.dryRun {
			if err := s.runtime.Host(name).Forget(); err != nil {
				return failure{err}
			}
			text = "forgot the key of " + name
		}
		s.stream.Emit(report.Notice{Level: report.Info, Text: text})
	}
	return nil
}

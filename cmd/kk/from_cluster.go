package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/adoption"
	"github.com/kubekeel/kubekeel/modules/pipelines"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// passwordVariable keeps a password off the command line, and out of the file.
const passwordVariable = "KK_SSH_PASSWORD"

// fromCluster says where a running cluster is.
type fromCluster struct {
	target string
	login  adoption.Login
}

func (f *fromCluster) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.target, "from-cluster", "", "describe the running cluster of the control plane `[USER@]HOST`; a password goes in "+passwordVariable)
	cmd.Flags().StringVar(&f.login.Key, "ssh-key", "", "with --from-cluster: the private key's `file`")
	cmd.Flags().IntVar(&f.login.Port, "ssh-port", 0, "with --from-cluster: the SSH `port`")
	cmd.MarkFlagsMutuallyExclusive("from-cluster", "with-kubernetes")
}

// describe asks the one host for the others, and then reads them all.
func (f *fromCluster) describe(ctx context.Context, a *app, name string) (text []byte, err error) {
	address := f.target
	if at := strings.LastIndexByte(address, '@'); at >= 0 {
		f.login.User, address = address[:at], address[at+1:]
	}
	if os.Getenv(passwordVariable) != "" {
		f.login.Password = "${env:" + passwordVariable + "}"
	}
	if f.login.Key != "" {
		if f.login.Key, err = filepath.Abs(f.login.Key); err != nil {
			return nil, err
		}
	}
	const first = "control-plane"
	inventory := adoption.Inventory{SSH: f.login, Hosts: []adoption.Entry{{Name: first, Address: address}}, RoleGroups: adoption.RoleGroups{ControlPlanes: []string{first}}}
	var described *adoption.Description
	for _, command := range []pipelines.Command{pipelines.ListHosts(f.login, &inventory), pipelines.Describe(&described)} {
		if text, err = inventory.File(name); err != nil {
			return nil, err
		}
		hosts, err := config.Parse("--from-cluster", text, config.Options{HostsOnly: true})
		if err == nil {
			_, err = a.lookAt(ctx, hosts, false, command)
		}
		if err != nil {
			return nil, err
		}
	}
	if text, err = described.File(name, inventory); err != nil {
		return nil, err
	}
	fmt.Fprint(a.stderr, report.Printable(described.Omissions()))
	if _, err := config.Parse("the new file", text, config.Options{}); err != nil {
		fmt.Fprintf(a.stderr, "kk cannot use the file as it is:\n%v\n", err)
	}
	return text, nil
}

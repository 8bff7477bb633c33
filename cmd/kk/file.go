package main

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/runtime/config"
)

// fileFlags say which hosts a command works on.
type fileFlags struct {
	path  string
	local bool
	config.Options
}

func (f *fileFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.path, "filename", "f", "", "the Cluster `file`")
	cmd.Flags().BoolVar(&f.local, "local", false, "in place of -f: this machine alone, without SSH")
	cmd.Flags().BoolVar(&f.Strict, "strict", false, "treat warnings about the file as errors")
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml")
}

// addVersion adds KubeKey's --with-kubernetes.
func (f *fileFlags) addVersion(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.KubernetesVersion, "with-kubernetes", "", "the Kubernetes `version`, in place of the file's")
}

// addRuntime adds KubeKey's --container-manager.
func (f *fileFlags) addRuntime(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.ContainerManager, "container-manager", "", "the `runtime`, in place of the file's; only containerd")
}

func (f *fileFlags) load() (*config.Cluster, error) {
	switch {
	case f.path != "" && f.local:
		return nil, errors.New("-f and --local exclude each other; give one")
	case f.path != "":
		return config.Load(f.path, f.Options)
	case !f.local:
		return nil, errors.New("no hosts to work on\n  Give a Cluster file with -f FILE, or --local for this machine alone.")
	}
	name, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	address, err := localAddress()
	if err != nil {
		return nil, err
	}
	return config.Local(name, address, f.Options)
}

// localAddress is the address by which this machine would reach others.
func localAddress() (string, error) {
	if address := os.Getenv("KKLOCALIP"); address != "" {
		return address, nil
	}
	// Connecting a UDP socket only asks the routing table; nothing is sent.
	conn, err := net.Dial("udp4", "192.0.2.1:9")
	if err != nil {
		return "", fmt.Errorf("cannot tell this machine's address: %w\n  Set KKLOCALIP to it.", err)
	}
	defer conn.Close()
	local, err := netip.ParseAddrPort(conn.LocalAddr().String())
	return local.Addr().String(), err
}

package main

import (
	"encoding/json"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/runtime/config"
)

// version is set by the Makefile.
var version string

func init() { register("", versionCommand) }

type versionInfo struct {
	Version    string `json:"version" yaml:"version"`
	Go         string `json:"go" yaml:"go"`
	Platform   string `json:"platform" yaml:"platform"`
	Kubernetes string `json:"defaultKubernetes" yaml:"defaultKubernetes"`
}

func versionCommand(a *app) *cobra.Command {
	var output string
	var supported bool
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print kk's version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) (err error) {
			info := versionInfo{version, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, config.DefaultKubernetesVersion}
			if build, ok := debug.ReadBuildInfo(); ok && version == "" {
				info.Version = build.Main.Version
			}
			switch {
			case a.json || output == "json":
				err = json.NewEncoder(a.stdout).Encode(info)
			case supported:
				_, err = fmt.Fprintln(a.stdout, "Every patch release from v1.31 on; minors after v1.37 with a warning.")
			case output == "yaml":
				err = yaml.NewEncoder(a.stdout).Encode(info)
			case output == "short":
				_, err = fmt.Fprintln(a.stdout, info.Version)
			case output == "":
				_, err = fmt.Fprintf(a.stdout, "kk %s (%s, %s)\n", info.Version, info.Go, info.Platform)
			default:
				err = fmt.Errorf("--output takes yaml, json or short, not %q", output)
			}
			return err
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "yaml, json or short")
	cmd.Flags().BoolVar(&supported, "show-supported-k8s", false, "say which Kubernetes versions kk installs")
	return cmd
}

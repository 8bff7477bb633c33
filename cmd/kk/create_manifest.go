package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/modules/supply/download"
	"github.com/kubekeel/kubekeel/modules/supply/export"
	"github.com/kubekeel/kubekeel/runtime/config"
)

func init() { register("create", createManifestCommand) }

func createManifestCommand(a *app) *cobra.Command {
	var starter export.Starter
	var path, kubeconfig string
	var releases []string
	cmd := &cobra.Command{
		Use:   "manifest",
		Short: "Write a Manifest, the list of what to export, for editing",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if kubeconfig != "" {
				live, err := readLiveCluster(cmd.Context(), kubeconfig)
				if err != nil {
					return failure{err}
				}
				starter.Images, starter.Arches = live.images, append(starter.Arches, live.arches...)
				releases = append(releases, live.releases...)
			}
			starter.Arches = distinct(starter.Arches, "amd64")
			for _, release := range distinct(releases, config.DefaultKubernetesVersion) {
				v, err := export.DefaultVersions(release, warnOnce(download.LinesTo(a.stderr)))
				if err != nil {
					return err
				}
				starter.Versions = append(starter.Versions, v)
			}
			text, err := starter.Text()
			if err != nil {
				return failure{err}
			}
			path := cmp.Or(path, "manifest-"+starter.Name+".yaml")
			if _, err := config.ParseManifest(path, text); err != nil {
				return err
			}
			return a.writeNew(path, text)
		},
	}
	f := cmd.Flags()
	f.StringVarP(&path, "filename", "f", "", "the `file` to write, or - for stdout (default manifest-NAME.yaml)")
	f.StringVar(&starter.Name, "name", "sample", "the Manifest's name")
	f.StringSliceVar(&releases, "with-kubernetes", nil, "Kubernetes `versions` (default "+config.DefaultKubernetesVersion+")")
	f.StringSliceVar(&starter.Arches, "arch", nil, "`architectures` (default amd64)")
	f.BoolVar(&starter.Registry, "with-registry", false, "bundle the registry that kk init registry installs")
	f.StringVar(&kubeconfig, "kubeconfig", "", "add the versions, architectures and images of the cluster in this `file`; needs kubectl")
	return cmd
}

func distinct(values []string, ifNone string) []string {
	if len(values) == 0 {
		return []string{ifNone}
	}
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

type liveCluster struct{ releases, arches, images []string }

func readLiveCluster(ctx context.Context, kubeconfig string) (live liveCluster, err error) {
	var stderr bytes.Buffer
	kubectl := exec.CommandContext(ctx, "kubectl", "--kubeconfig", kubeconfig, "get", "nodes,pods", "--all-namespaces", "--output", "json")
	kubectl.Stderr = &stderr
	out, err := kubectl.Output()
	if err != nil {
		return live, fmt.Errorf("cannot read the cluster: %w: %s\n  Check that kubectl reaches it, or leave --kubeconfig out.", err, bytes.TrimSpace(stderr.Bytes()))
	}
	type container struct{ Image string }
	var list struct {
		Items []struct {
			Spec   struct{ Containers, InitContainers []container }
			Status struct {
				NodeInfo struct{ KubeletVersion, Architecture string }
			}
		}
	}
	if err := json.Unmarshal(out, &list); err != nil {
		return live, err
	}
	for _, object := range list.Items {
		if node := object.Status.NodeInfo; node.Architecture != "" {
			// A provider's build adds a suffix, as in v1.34.3-eks-1.
			release, _, _ := strings.Cut(strings.ReplaceAll(node.KubeletVersion, "+", "-"), "-")
			live.releases, live.arches = append(live.releases, release), append(live.arches, node.Architecture)
		}
		for _, c := range append(object.Spec.Containers, object.Spec.InitContainers...) {
			live.images = append(live.images, c.Image)
		}
	}
	live.images = slices.Compact(slices.Sorted(slices.Values(live.images)))
	return live, nil
}

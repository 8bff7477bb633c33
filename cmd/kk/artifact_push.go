package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/modules/pipelines"
)

func init() { register("artifact images", artifactPushCommand) }

func artifactPushCommand(a *app) *cobra.Command {
	op := clusterCommand{bundle: &bundleFlags{}}
	var transport, imagesDir string
	cmd := &cobra.Command{
		Use:   "push -f FILE [-a ARTIFACT]",
		Short: "Push an artifact's images, or the cache's, to the file's privateRegistry",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if imagesDir != "" {
				return errors.New("--images-dir names an unpacked KubeKey artifact, which kk does not read\n  Export again from its Manifest, and give the result with -a.")
			}
			if err := checkTransport(transport); err != nil {
				return err
			}
			return op.run(cmd.Context(), a, pipelines.PushImages)
		},
	}
	op.file.add(cmd)
	op.bundle.artifactFlags.add(cmd)
	addTransportFlag(cmd, &transport)
	cmd.Flags().StringVar(&imagesDir, "images-dir", "", "")
	_ = cmd.Flags().MarkHidden("images-dir")
	return cmd
}

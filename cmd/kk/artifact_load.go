package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/modules/pipelines"
	"github.com/kubekeel/kubekeel/modules/supply/foreign"
)

func init() {
	register("artifact images", artifactLoadCommand)
	register("artifact images", artifactUnpinCommand)
}

func artifactLoadCommand(a *app) *cobra.Command {
	op := clusterCommand{bundle: &bundleFlags{}, question: "Load the images into %s?"}
	var selection string
	cmd := &cobra.Command{
		Use:   "load -f FILE -a ARTIFACT [--hosts SELECTOR]",
		Short: "Put a bundle's images on the nodes, or into the file's privateRegistry",
		Long: "Put a bundle's images for workloads on the nodes and pin them, or into the file's privateRegistry.\n" +
			"The bundle may also be a tar from docker save, or of an OCI layout. Nodes that are added later get the images too.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(op.bundle.paths) == 0 {
				return errors.New("there is nothing to load\n  Give a bundle with -a FILE.")
			}
			done, err := a.convertArchives(&op.bundle.artifactFlags)
			defer done()
			if err != nil {
				return err
			}
			return op.run(cmd.Context(), a, pipelines.LoadImages(selection))
		},
	}
	op.file.add(cmd)
	op.bundle.artifactFlags.add(cmd)
	cmd.Flags().StringVar(&selection, "hosts", "", "roles or nodes, with commas between them; they get the images even where there is a registry")
	return cmd
}

// convertArchives puts an artifact in the place of each archive of another tool's, until done is called.
func (a *app) convertArchives(f *artifactFlags) (done func(), err error) {
	var folders []string
	done = func() {
		for _, folder := range folders {
			_ = os.RemoveAll(folder) // it is only in the cache
		}
	}
	for i, path := range f.paths {
		if !foreign.IsArchive(path) {
			continue
		}
		if len(f.keys) > 0 {
			return done, errors.New(path + " is another tool's archive, which has no signature for --verify-key to check\n  Export the images with --images-only and --sign-key.")
		}
		if err := os.MkdirAll(a.cacheDir(), 0o700); err != nil {
			return done, err
		}
		scratch, err := os.MkdirTemp(a.cacheDir(), "scratch-")
		if err != nil {
			return done, err
		}
		folders = append(folders, scratch)
		if f.paths[i], err = foreign.Convert(path, scratch); err != nil {
			return done, err
		}
	}
	return done, nil
}

func artifactUnpinCommand(a *app) *cobra.Command {
	op := clusterCommand{question: "Unpin the images in %s?"}
	var selection string
	cmd := &cobra.Command{
		Use:   "unpin -f FILE IMAGE... [--hosts SELECTOR]",
		Short: "Let the kubelets collect images that were loaded, once no pod uses them",
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 {
				return errors.New("no image was named\n  Run kk artifact images unpin -f FILE IMAGE.")
			}
			return op.run(cmd.Context(), a, pipelines.UnpinImages(selection, names))
		},
	}
	op.add(cmd)
	cmd.Flags().StringVar(&selection, "hosts", "", "roles or nodes, with commas between them (default all)")
	return cmd
}

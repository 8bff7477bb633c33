package supply

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/supply/relay"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// sourcePath is where each control plane keeps a chart or a manifest as its makers
// wrote it, so that a run with nothing to install needs neither an artifact nor the internet.
func sourcePath(item artifact.Item) string {
	return kube.ConfigPath(fmt.Sprintf("sources/%.8x", sha256.Sum256([]byte(string(item.Kind)+" "+item.Name+" "+item.Version))))
}

func isSource(item artifact.Item) bool {
	return item.Kind == artifact.KindChart || item.Kind == artifact.KindFile
}

// KeepSources returns the task that sends those copies. It follows the add-ons' images.
func (s *Stock) KeepSources() task.Task {
	return task.RemoteTask{
		Name: "sources", Desc: "Keep the charts and manifests", Hosts: cluster.Masters, Prepare: task.If(!s.want.Foreign),
		Action: action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
			var copies action.Copies
			for _, item := range slices.Concat(s.Lacks(h, artifact.KindChart), s.Lacks(h, artifact.KindFile)) {
				copies = append(copies, action.Copy{Source: s.Source(item), Dest: sourcePath(item), Mode: 0o600, Scope: kube.Scope, Secret: true})
			}
			plan, err := copies.Plan(ctx, h)
			if s.addons != "" {
				plan.Deliver = func(ctx context.Context) error { return h.Conn().SetMark(ctx, kube.Scope, addonsMark, s.addons) }
			}
			return plan, err
		}),
	}
}

// readSources fetches, from a control plane, the charts and manifests that the workstation does not have.
func (s *Stock) readSources(ctx context.Context, rt *runtime.Runtime) error {
	s.kept = map[string][]byte{}
	for _, h := range slices.DeleteFunc(rt.Role(config.RoleControlPlane), func(h *runtime.Host) bool { return !s.want.WasMember(h) }) {
		for _, item := range s.Needs(h, s.want.Versions) {
			path := sourcePath(item)
			if _, isAtHand := s.digest(item); !isSource(item) || isAtHand || s.kept[path] != nil || slices.Contains(s.lacking.Get(h), item) {
				continue
			}
			var text bytes.Buffer
			if _, err := h.Run(ctx, remote.Command{Args: []string{"cat", path}, Stdout: &text}); err != nil {
				return err
			}
			s.kept[path] = text.Bytes()
		}
	}
	return nil
}

// Source returns the content of a program that some host lacks, or of any chart or manifest.
func (s *Stock) Source(item artifact.Item) action.Source {
	return func() (action.Content, error) {
		if text := s.kept[sourcePath(item)]; text != nil {
			return action.Bytes(text)()
		}
		content, err := SourceIn(cmp.Or(s.bundle, s.supplier.AtHand()), item)()
		if s.relay != nil && item.Kind == artifact.KindProgram {
			blob := relay.Blob{SHA256: content.SHA256, Size: content.Size, Open: content.Open}
			content.Fetch = func(ctx context.Context, h *runtime.Host, path string) error {
				return s.relay.Fetch(ctx, h, blob, path)
			}
		}
		return content, err
	}
}

// addonsMark holds the digest of the add-ons whose images the nodes have been given.
const addonsMark = "addons/supplied"

// addonsDigest stands for all that decides which images the add-ons run. It is the same on any workstation.
func addonsDigest(c *config.Cluster) (string, error) {
	sum := sha256.New()
	errs := []error{json.NewEncoder(sum).Encode(c.LoadBalancer.Values)}
	for _, a := range c.Addons {
		chart := a.Sources.Chart
		fmt.Fprintf(sum, "%q", append([]string{a.Name, a.Namespace, chart.Name, chart.Repo, chart.Version}, chart.Values...))
		errs = append(errs, json.NewEncoder(sum).Encode(a.Sources.YAML.Values))
		sources := append([]string{chart.ValuesFile}, a.Sources.YAML.Path...)
		if chart.Path != "" {
			sources = append(sources, filepath.Join(chart.Path, chart.Name))
		}
		for _, source := range sources {
			errs = append(errs, digestSource(sum, source))
		}
	}
	return fmt.Sprintf("%.16x", sum.Sum(nil)), errors.Join(errs...)
}

func digestSource(sum io.Writer, source string) error {
	if source == "" || artifact.IsURL(source) {
		fmt.Fprintln(sum, source)
		return nil
	}
	root, err := filepath.EvalSymlinks(source)
	if err != nil {
		return err
	}
	return filepath.WalkDir(root, func(path string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		fmt.Fprintf(sum, "%q %x\n", strings.TrimPrefix(path, root), sha256.Sum256(text))
		return err
	})
}

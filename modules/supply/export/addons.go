package export

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/modules/kube/manifest"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// errUnavailable stands for an input whose absence is reported elsewhere.
var errUnavailable = errors.New("not at hand")

// renderer finds the images that a plan's add-ons run.
type renderer struct {
	Plan
	// path returns where a downloaded item is on the workstation, or errUnavailable.
	path func(artifact.Item) (string, error)
	helm func() (string, error)
}

// each calls found for every add-on, and for MetalLB if the file's values may change its images.
func (r renderer) each(ctx context.Context, found func(name string, images []mention, err error)) {
	report := func(name string, text []byte, err error) {
		var images []mention
		if err == nil {
			images, err = mentionsIn(text)
		}
		if !errors.Is(err, errUnavailable) {
			found(name, images, err)
		}
	}
	for _, a := range r.Addons {
		for _, v := range r.Versions {
			if !a.Sources.Chart.IsZero() {
				text, err := r.addonChart(ctx, a, v)
				report("add-on "+a.Name, text, err)
			}
		}
		for _, source := range a.Sources.YAML.Path {
			text, err := r.manifests(source, a.Sources.YAML.Values)
			report("add-on "+a.Name, text, err)
		}
	}
	for _, item := range r.Items {
		if item.Kind == artifact.KindChart && item.Name == "metallb" && !r.Balancer.Values.IsZero() {
			text, err := r.metalLB(ctx, item)
			report("loadBalancer.values", text, err)
		}
		if images, err := r.unforeseen(item); len(images) > 0 || err != nil {
			found(item.String(), images, err)
		}
	}
}

func (r renderer) local(source string) (string, error) {
	if artifact.IsURL(source) {
		return r.path(artifact.URLFile(source))
	}
	return source, nil
}

func (r renderer) addonChart(ctx context.Context, a config.Addon, v artifact.Versions) (_ []byte, err error) {
	c := a.Sources.Chart
	chart := filepath.Join(c.Path, c.Name)
	if c.Repo != "" {
		if chart, err = r.path(artifact.RepoChart(c)); err != nil {
			return nil, err
		}
	}
	args := []string{a.Name, chart, "--namespace", a.Namespace, "--kube-version", v.Kubernetes}
	if c.ValuesFile != "" {
		values, err := r.local(c.ValuesFile)
		if err != nil {
			return nil, err
		}
		args = append(args, "--values", values)
	}
	for _, assignment := range c.Values {
		args = append(args, "--set", assignment)
	}
	return r.template(ctx, nil, args)
}

// metalLB renders the chart as kk installs it, without FRR unless the values ask for it.
func (r renderer) metalLB(ctx context.Context, item artifact.Item) ([]byte, error) {
	chart, err := r.path(item)
	if err != nil {
		return nil, err
	}
	values, err := yaml.Marshal(r.Balancer.Values)
	if err != nil {
		return nil, err
	}
	var stated struct {
		Speaker struct{ FRR struct{ Enabled bool } }
		FRRK8s  struct{ Enabled bool }
	}
	if err := r.Balancer.Values.Decode(&stated); err != nil {
		return nil, err
	}
	frr := fmt.Sprintf("speaker.frr.enabled=%t,frrk8s.enabled=%t", stated.Speaker.FRR.Enabled, stated.FRRK8s.Enabled)
	return r.template(ctx, values, []string{"metallb", chart, "--kube-version", r.Versions[0].Kubernetes, "--values", "-", "--set", frr})
}

func (r renderer) template(ctx context.Context, stdin []byte, args []string) ([]byte, error) {
	helm, err := r.helm()
	if err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, helm, append([]string{"template", "--skip-tests"}, args...)...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("helm cannot render the chart: %w: %s\n  Check the chart and its values.", err, strings.Join(strings.Fields(stderr.String()), " "))
	}
	return out, nil
}

// manifests returns a file, or the manifests in a folder, as one stream.
func (r renderer) manifests(source string, values config.Object) ([]byte, error) {
	root, err := r.local(source)
	if err != nil {
		return nil, err
	}
	objects, err := manifest.ReadFiles(root, values)
	if err != nil {
		return nil, err
	}
	return objects.Text()
}

// extraImages lists the images for workloads that the hosts do not need anyway.
func (x *export) extraImages(ctx context.Context) map[string]wanted {
	if len(x.Arches) == 0 {
		return nil
	}
	guessed, run := map[string]bool{}, map[string]bool{}
	for _, image := range x.Extras {
		guessed[image] = false
	}
	r := renderer{Plan: x.Plan, helm: x.helm, path: func(item artifact.Item) (string, error) {
		if file, ok := x.files[item]; ok {
			return file.Path, nil
		}
		return "", errUnavailable
	}}
	r.each(ctx, func(name string, images []mention, err error) {
		if err != nil {
			x.failures = append(x.failures, fmt.Errorf("%s: %w", name, err))
		}
		for _, m := range images {
			was, seen := guessed[m.image]
			guessed[m.image], run[m.image] = m.guessed && (was || !seen), true
			if m.alwaysPulled {
				x.Warn(fmt.Sprintf("%s always pulls %s, so its pod needs a registry; give it a tag and imagePullPolicy: IfNotPresent", name, m.image))
			}
		}
	})

	if x.ImagesOnly && len(guessed)+len(x.failures) == 0 {
		x.failures = append(x.failures, errors.New("the charts and manifests run no image\n  Check their values, or name the images with --image."))
	}

	needed, extras := x.neededImages(), map[string]wanted{}
	for image, guess := range guessed {
		arches := slices.DeleteFunc(slices.Clone(x.Arches), func(arch string) bool { return slices.Contains(needed[image].arches, arch) })
		if len(arches) > 0 {
			extras[image] = wanted{arches: arches, extra: true, addon: run[image], guessed: guess}
		}
	}
	return extras
}

// ownHelm downloads helm for the workstation, in the version that will install the charts.
func (x *export) ownHelm(ctx context.Context) (string, error) {
	at, err := Locate(artifact.Item{Kind: artifact.KindProgram, Name: "helm", Version: x.Versions[0].Helm, Arch: runtime.GOARCH})
	if err != nil {
		return "", err
	}
	here := strings.NewReplacer("linux-", runtime.GOOS+"-").Replace
	tarball, err := x.fetch(ctx, source{url: here(at.URL), checksums: here(at.Checksums)})
	if err != nil {
		return "", err
	}
	program := filepath.Join(x.scratch, "helm")
	return program, unpack(tarball.Path, []string{here(at.Member)}, func(_ string, content io.Reader) error {
		return writeFile(program, content, 0o700)
	})
}

func writeFile(path string, content io.Reader, mode fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Sync(), f.Close())
}

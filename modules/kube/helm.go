package kube

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Release installs or upgrades a Helm chart. Every upgrade makes a revision, so
// a label on the release records what it was made from.
type Release struct {
	API       API
	Name      string
	Namespace string
	// Chart is a packaged chart. Without one, Reference holds helm's arguments
	// for a chart that the host can reach by itself.
	Chart     action.Source
	Reference []string
	// Values are YAML files; later ones win. Set is as for helm's --set.
	Values [][]byte
	Set    []string
	Wait   bool
	// Timeout defaults to five minutes.
	Timeout time.Duration
	// Proved is for a chart whose pods have no reason to exit. The wait ends if one keeps doing so, and a failed upgrade is taken back.
	Proved bool
	// Mends brings back objects of the release that somebody has deleted or edited.
	Mends bool
}

// Plan implements [action.Action].
func (r Release) Plan(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	files, args := r.inputs()
	digest, err := r.digest(files)
	if err != nil {
		return action.Plan{}, action.Permanent(err)
	}
	diff := fmt.Sprintf("$ helm upgrade --install %s --namespace %s\n", r.Name, r.Namespace)
	last, err := r.API.On(h).LastRevision(ctx, r.Namespace, r.Name)
	if errors.Is(err, action.ErrNotYet) {
		return action.Plan{Diff: diff}, err
	}
	isCurrent := last != nil && last.status() == "deployed" && last.Metadata.Labels[digestLabel] == digest
	switch {
	case err == nil && isCurrent && r.Mends:
		return r.mend(ctx, h, last)
	case err != nil || isCurrent:
		return action.Plan{}, err
	}
	return action.Plan{Diff: diff, Apply: func(ctx context.Context) (action.Result, error) {
		if last != nil && strings.HasPrefix(last.status(), "pending-") {
			report.Infof(ctx, "an interrupted run left the release %s; marking it failed and going on from there", last.status())
			if err := r.API.On(h).markFailed(ctx, last); err != nil {
				return action.Result{}, err
			}
		}
		if err := action.Do(ctx, h, files); err != nil {
			return action.Result{}, err
		}
		args := append(args, "--labels", digestLabel+"="+digest)
		if r.Proved {
			return action.Result{}, r.prove(ctx, h, last, args)
		}
		return r.upgrade(ctx, h, args)
	}}, nil
}

func (r Release) prove(ctx context.Context, h *runtime.Host, last *Revision, args []string) error {
	err := unlessCrashing(ctx, r.API.On(h), Pods.In(r.Namespace).Labelled("app.kubernetes.io/instance="+r.Name), func(ctx context.Context) error {
		_, err := r.upgrade(ctx, h, args)
		return err
	})
	if err == nil || last == nil || last.status() != "deployed" || ctx.Err() != nil {
		return err
	}
	if undoErr := r.rollBack(ctx, h, last); undoErr != nil {
		return fmt.Errorf("%w\n  The release could not be taken back either: %w", err, undoErr)
	}
	return fmt.Errorf("%w\n  The release is back on its old settings.", err)
}

// rollBack makes the objects those of a revision. It needs no chart.
func (r Release) rollBack(ctx context.Context, h *runtime.Host, to *Revision) error {
	_, err := r.helm(ctx, h, "rollback", r.Name, strconv.Itoa(to.number()), "--no-hooks")
	return err
}

// inputs returns the files that helm needs, and the arguments that name them.
func (r Release) inputs() (files action.Copies, args []string) {
	// Values often hold passwords.
	add := func(suffix string, source action.Source) string {
		dest := ConfigPath(fmt.Sprintf("charts/%s.%s%s", r.Namespace, r.Name, suffix))
		files = append(files, action.Copy{Source: source, Dest: dest, Mode: 0o600, Scope: Scope, Secret: true})
		return dest
	}
	args = append(args, r.Reference...)
	if r.Chart != nil {
		args = append(args, add(".tgz", r.Chart))
	}
	for i, values := range r.Values {
		args = append(args, "--values", add(fmt.Sprintf(".values%d.yaml", i+1), action.Bytes(values)))
	}
	for _, assignment := range r.Set {
		args = append(args, "--set", assignment)
	}
	return files, args
}

func (r Release) digest(files action.Copies) (string, error) {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q", r.Reference, r.Set)
	for _, f := range files {
		content, err := f.Source()
		if err != nil {
			return "", err
		}
		fmt.Fprint(sum, " ", content.SHA256)
	}
	return fmt.Sprintf("%.16x", sum.Sum(nil)), nil
}

var upgradeScript = sh.Read(scripts, "helm-upgrade")

func (r Release) upgrade(ctx context.Context, h *runtime.Host, args []string) (action.Result, error) {
	args = append([]string{"upgrade", "--install", r.Name, "--create-namespace", "--reset-values", "--hide-notes"}, args...)
	if r.Wait {
		args = append(args, "--wait")
		report.Waiting(ctx, "the pods of release "+r.Name)
	}
	out, err := r.helm(ctx, h, args...)
	if _, exited := errors.AsType[*runtime.ExitError](err); exited && r.Wait {
		err = fmt.Errorf("%w\n%s", err, r.API.ExplainPods(r.Namespace)(ctx, h))
	}
	return out, err
}

func (r Release) helm(ctx context.Context, h *runtime.Host, args ...string) (action.Result, error) {
	args = slices.Concat([]string{cmp.Or(r.API.Helm, "helm")}, args,
		[]string{"--kubeconfig", r.API.kubeconfig(), "--namespace", r.Namespace, "--timeout", deadline.Seconds(ctx, cmp.Or(r.Timeout, 5*time.Minute))})
	out, err := h.Run(ctx, remote.Command{Script: upgradeScript, Args: args, Env: []string{"HELM_CACHE_HOME=" + CacheDir, "KUBECACHEDIR=" + CacheDir}})
	if exit, ok := errors.AsType[*runtime.ExitError](err); ok {
		exit.Command = remote.Quote(args...)
	}
	return out, err
}

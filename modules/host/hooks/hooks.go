// Package hooks runs the user's scripts, each once on a host and again only
// when it or its materials have changed.
package hooks

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/hostproxy"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

const preInstall, postClusterInstall, postInstall = "PreInstall", "PostClusterInstall", "PostInstall"

// PreInstall runs system.preInstall.
func PreInstall(c *config.Cluster) pipeline.Module {
	return pipeline.Module{Name: "pre-install", Tasks: Tasks(preInstall, c.System.PreInstall)}
}

// PostClusterInstall runs system.postClusterInstall.
func PostClusterInstall(c *config.Cluster) pipeline.Module {
	return pipeline.Module{Name: "post-cluster-install", Tasks: Tasks(postClusterInstall, c.System.PostClusterInstall)}
}

// PostInstall runs system.postInstall.
func PostInstall(c *config.Cluster) pipeline.Module {
	return pipeline.Module{Name: "post-install", Tasks: Tasks(postInstall, c.System.PostInstall)}
}

// Tasks returns a task for each script, in order. The phase, a word such as
// PostInstall-NAME, tells this list from all others on the hosts and in the output.
func Tasks(phase string, scripts []config.Script) []task.Task {
	var tasks []task.Task
	for _, k := range list(phase, scripts) {
		tasks = append(tasks, task.RemoteTask{
			Name: k.id, Desc: "Run the hook " + cmp.Or(k.Name, k.id),
			Hosts: task.Selector(task.AllHosts).Where(k.runsOn), Action: k, Timeout: time.Hour,
		})
	}
	return tasks
}

// Pending returns a Prepare that holds where a system.preInstall script has yet to run.
func Pending(c *config.Cluster) task.Prepare {
	hooks := list(preInstall, c.System.PreInstall)
	return func(ctx context.Context, h *runtime.Host) (bool, error) {
		for _, k := range hooks {
			if !k.runsOn(h) {
				continue
			}
			if plan, err := k.Plan(ctx, h); err != nil || plan.Apply != nil {
				return err == nil, err
			}
		}
		return false, nil
	}
}

type hook struct {
	config.Script
	// id follows the name, so that a new script in the list does not make the others run again.
	id string
	// folder is KubeKey's, which users' scripts spell out.
	folder string
	parcel func() (parcel, error)
}

var notInID = regexp.MustCompile(`[^\pL\pN]+`)

func list(phase string, scripts []config.Script) []hook {
	hooks := make([]hook, len(scripts))
	taken := map[string]bool{}
	for i, s := range scripts {
		name := strings.Trim(notInID.ReplaceAllString(s.Name, "-"), "-")
		id := strings.ToLower(phase + "-" + cmp.Or(name, strconv.Itoa(i)))
		for taken[id] {
			id += "-again"
		}
		taken[id] = true
		hooks[i] = hook{
			Script: s, id: id, folder: fmt.Sprintf("/tmp/kubekey%s-%d-script", phase, i),
			parcel: sync.OnceValues(func() (parcel, error) { return pack(s) }),
		}
	}
	return hooks
}

func (k hook) runsOn(h *runtime.Host) bool { return k.Role == "" || h.Has(k.Role) }

var runScript = sh.Read(scripts, "run")

// Plan implements [action.Action].
func (k hook) Plan(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	p, err := k.parcel()
	if err != nil {
		return action.Plan{}, action.Permanent(err)
	}
	mark := k.mark()
	if ran, err := h.Conn().Mark(ctx, mark); err != nil || ran == p.digest {
		return action.Plan{}, err
	}
	return action.Plan{Diff: "$ " + strings.TrimSpace(k.Bash) + "\n", Apply: func(ctx context.Context) (action.Result, error) {
		for _, name := range p.crlf {
			report.Warnf(ctx, "%s has Windows line endings, which bash takes for part of each command; convert it with dos2unix", name)
		}
		archive := p.open()
		defer archive.Close()
		out, err := h.Conn().Run(hostproxy.Show(ctx), remote.Command{Script: runScript, Args: []string{k.folder, scriptName}, Stdin: archive})
		switch {
		case err != nil:
			return out, err
		case out.ExitCode != 0:
			return out, fmt.Errorf("%w\n  Mend the script, then run the same command again.", &runtime.ExitError{Command: k.Bash, Output: out})
		}
		return out, h.Conn().SetMark(ctx, kube.Scope, mark, p.digest)
	}}, nil
}

// Adopt records that the file's scripts have run on h, as they have when KubeKey built it from that file.
func Adopt(ctx context.Context, c *config.Cluster, h *runtime.Host) error {
	all := slices.Concat(list(preInstall, c.System.PreInstall), list(postClusterInstall, c.System.PostClusterInstall), list(postInstall, c.System.PostInstall))
	for _, k := range all {
		p, err := k.parcel()
		if err == nil && k.runsOn(h) {
			err = h.Conn().SetMark(ctx, kube.Scope, k.mark(), p.digest)
		}
		if err != nil {
			return action.Permanent(err)
		}
	}
	return nil
}

func (k hook) mark() string { return "hook/" + k.id }

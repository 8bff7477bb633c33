// Package steps is what a Pipeline file knows of Kubernetes: first-master, kubectl and helm.
package steps

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipelinefile"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const firstMaster = "first-master"

// Selectors returns the names that choose hosts.
func Selectors(api kube.API) map[string]pipelinefile.Selector {
	return map[string]pipelinefile.Selector{firstMaster: {Role: config.RoleControlPlane, Choose: api.FirstMaster}}
}

// Kinds returns the kinds of task.
func Kinds(api kube.API) map[string]pipelinefile.Kind {
	k := decoder{api}
	return map[string]pipelinefile.Kind{
		"kubectl": {On: firstMaster, Decode: k.kubectl},
		"helm":    {On: firstMaster, Decode: k.helm},
	}
}

type decoder struct{ api kube.API }

func (k decoder) kubectl(c pipelinefile.Call) pipelinefile.Build {
	c.Allow("apply", "args", "namespace")
	apply, args, namespace := c.Get("apply"), c.Get("args"), c.Get("namespace").Template()
	if c.IsMapping() && apply.Exists() == args.Exists() {
		c.Errorf("needs either apply or args; give one of the two")
	}
	if !apply.Exists() {
		return k.kubectlArgs(c, namespace)
	}
	c.Changes()
	read := pipelinefile.Node.TemplateFile
	if text := strings.TrimSpace(apply.Text()); strings.Contains(text, "\n") || strings.Contains(text, "kind\":") || strings.Contains(text, "kind: ") {
		read = pipelinefile.Node.Template
	}
	manifest := read(apply)
	return func(s *pipelinefile.Scope) action.Action {
		// The host is in the name because a task may apply for several at once.
		name := url.PathEscape(strings.ReplaceAll(c.Name, "/", ".") + "." + s.Host().Name)
		text := manifest(s)
		apply := kube.Apply{API: k.api, Namespace: namespace(s), Manifest: action.Copy{
			Source: action.Bytes([]byte(text)), Dest: kube.ConfigPath("pipelines/" + name + ".yaml"),
			Mode: 0o600, Scope: kube.Scope, Secret: true,
		}}
		return discreetly("secret/"+name, s.IsSecret(text), func(secret bool) action.Action {
			apply.Secret = secret
			return apply
		})
	}
}

// discreetly keeps a mark on the master while what a task has applied holds a
// secret, so that the change which takes the secret away does not show it.
func discreetly(mark string, isSecret bool, build func(secret bool) action.Action) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		marked, err := h.Conn().Mark(ctx, mark)
		if err != nil {
			return action.Plan{}, err
		}
		plan, err := build(isSecret || marked != "").Plan(ctx, h)
		apply := plan.Apply
		if apply == nil || isSecret == (marked != "") {
			return plan, err
		}
		plan.Apply = func(ctx context.Context) (action.Result, error) {
			if isSecret {
				if err := h.Conn().SetMark(ctx, kube.Scope, mark, "yes"); err != nil {
					return action.Result{}, err
				}
				return apply(ctx)
			}
			out, err := apply(ctx)
			if err == nil {
				err = h.Conn().SetMark(ctx, kube.Scope, mark, "")
			}
			return out, err
		}
		return plan, err
	})
}

func (k decoder) kubectlArgs(c pipelinefile.Call, namespace pipelinefile.Text) pipelinefile.Build {
	n := c.Get("args")
	if n.Exists() && (!n.IsList() || len(n.Items()) == 0) {
		n.Errorf("expected a list with one word an item, such as [get, nodes]")
	}
	render := n.Templates()
	return func(s *pipelinefile.Scope) action.Action {
		args := render(s)
		if s.HasSecret(strings.Join(args, " ")) {
			s.Fail(errors.New("a secret in args would show in the host's process list\n  Put it in a manifest, and use apply."))
		}
		if name := namespace(s); name != "" {
			args = append([]string{"--namespace", name}, args...)
		}
		return action.Command{Args: k.api.Command(args...), ReadOnly: c.ReadOnly}
	}
}

func (k decoder) helm(c pipelinefile.Call) pipelinefile.Build {
	c.Changes()
	c.Allow("release", "chart", "namespace", "values", "repo", "version", "wait")
	name, namespace, wait := c.Need("release").Template(), c.Get("namespace").Template(), c.Get("wait").Bool()
	chart, values := decodeChart(c), decodeValues(c.Get("values"))
	return func(s *pipelinefile.Scope) action.Action {
		r := kube.Release{API: k.api, Name: name(s), Namespace: cmp.Or(namespace(s), "default"), Values: [][]byte{values(s)}, Wait: wait}
		r.Chart, r.Reference = chart(s)
		if s.HasSecret(strings.Join(r.Reference, " ")) {
			s.Fail(errors.New("a secret in chart or repo would show in the host's process list\n  Download the chart, and name its file."))
		}
		return needingHelm(r)
	}
}

// needingHelm says what to do on a master without helm, which a cluster gets
// only if its own add-ons need it.
func needingHelm(r kube.Release) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		plan, err := r.Plan(ctx, h)
		if upgrade := plan.Apply; upgrade != nil {
			plan.Apply = func(ctx context.Context) (action.Result, error) {
				const notFound = 127
				out, err := upgrade(ctx)
				if out.ExitCode == notFound {
					err = action.Permanent(errors.New("the master has no helm\n  Copy it to /usr/local/bin/helm in an earlier task."))
				}
				return out, err
			}
		}
		return plan, err
	})
}

// decodeValues reads a mapping, or the path of a template that yields one.
func decodeValues(n pipelinefile.Node) func(*pipelinefile.Scope) []byte {
	if n.Exists() && !n.IsMapping() {
		render := n.TemplateFile()
		return func(s *pipelinefile.Scope) []byte { return []byte(render(s)) }
	}
	values := n.Value()
	return func(s *pipelinefile.Scope) []byte {
		text, err := yaml.Marshal(values(s))
		s.Fail(err)
		return text
	}
}

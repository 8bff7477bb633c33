package cis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Verdict is how a control stands.
type Verdict string

// The verdicts. Only an automated control can fail.
const (
	Pass Verdict = "pass"
	Fail Verdict = "fail"
	// Warn is a manual control that is not met, and Exception one that kk's profile leaves unmet for a reason.
	Warn      Verdict = "warn"
	Exception Verdict = "exception"
	// Manual is one that only a person can judge.
	Manual Verdict = "manual"
)

// Result is one control on all the hosts that it concerns.
type Result struct {
	ID        string  `json:"id"`
	Demand    string  `json:"demand"`
	Automated bool    `json:"automated"`
	Verdict   Verdict `json:"verdict"`
	// Findings each begin with their host. Reason is for an exception, and for what could not be looked at.
	Findings []string `json:"findings,omitempty"`
	Reason   string   `json:"reason,omitempty"`
}

// Report is the outcome of an audit.
type Report struct {
	Cluster   string   `json:"cluster"`
	Benchmark string   `json:"benchmark"`
	Controls  []Result `json:"controls"`
}

// Count returns how many controls have a verdict.
func (r Report) Count(v Verdict) int {
	return len(slices.DeleteFunc(slices.Clone(r.Controls), func(c Result) bool { return c.Verdict != v }))
}

// Audit fills a report. It only looks.
func Audit(want plan.Cluster, api kube.API, r *Report) pipeline.Module {
	var seen task.PerHost[facts]
	members := task.Selector(task.AllHosts).Where(func(h *runtime.Host) bool { return want.Joins(h.Host) })
	return pipeline.Module{Name: "audit", Required: true, Tasks: []task.Task{
		task.RemoteTask{Name: "hosts", Desc: "Look at the programs and their files", Hosts: members, Action: action.Look(func(ctx context.Context, h *runtime.Host) error {
			f, err := readFacts(ctx, want.Spec, h)
			if err == nil {
				err = f.ask(ctx, want, api.On(h.Runtime().Host(want.Live.Via)), h.Host)
			}
			seen.Set(h, f)
			return err
		})},
		cluster.Decide("judge", "Judge the controls", func(_ context.Context, rt *runtime.Runtime) error {
			for _, n := range want.Live.Nodes {
				if h := rt.Host(n.Metadata.Name); h == nil || !want.Answers(h) {
					return refusal.Input("List it, or remove it with kk delete node.", "an audit needs every node, and kk has not reached %s", n.Metadata.Name)
				}
			}
			*r = judge(want.Spec, func(h config.Host) facts { return seen.Get(rt.Host(h.Name)) })
			return nil
		}),
	}}
}

const privilegedPod = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"kubekeel-audit"},"spec":{"containers":[{"name":"a","image":"a","securityContext":{"privileged":true}}]}}`

// ask adds what the API knows.
func (f *facts) ask(ctx context.Context, want plan.Cluster, c kube.Client, h config.Host) error {
	if !h.Has(config.RoleKubernetes) {
		return nil
	}
	running, err := kube.Get[struct{ KubeletConfig kubeletSettings }](ctx, c, kube.Nodes.Named(h.Name).Under("proxy/configz"))
	if running != nil {
		f.kubelet = running.KubeletConfig
	} else {
		f.kubeletErr = fmt.Errorf("the kubelet does not tell its settings: %w", cmp.Or(err, errors.New("the API has no such node")))
	}
	var proxy struct {
		Address string `yaml:"metricsBindAddress"`
	}
	_ = yaml.Unmarshal([]byte(want.Live.ProxyConfiguration), &proxy) // kube-proxy would not run with what cannot be read
	if f.metricsAddress = proxy.Address; !h.Has(config.RoleControlPlane) {
		return nil
	}
	// A preview stores nothing.
	err = c.Send(ctx, kube.Request{Verb: kube.VerbPreview, Ref: kube.Pods.In("default").Named("kubekeel-audit"), Body: []byte(privilegedPod), Manager: "kubekeel"})
	if f.admitsPrivileged = err == nil; kube.HasCode(err, http.StatusForbidden) || kube.HasCode(err, http.StatusUnprocessableEntity) || kube.HasCode(err, http.StatusBadRequest) {
		return nil
	}
	return err
}

func judge(spec cluster.Spec, factsOf func(config.Host) facts) Report {
	r := Report{Cluster: spec.Name, Benchmark: Benchmark}
	for _, s := range sections {
		hosts := slices.DeleteFunc(slices.Clone(spec.Hosts), func(h config.Host) bool {
			return (s.role == "" && !spec.RunsEtcd(h)) || (s.role != "" && !h.Has(s.role))
		})
		for _, c := range s.controls {
			r.Controls = append(r.Controls, c.judge(s.automated, hosts, factsOf))
		}
	}
	slices.SortFunc(r.Controls, func(a, b Result) int { return slices.Compare(numbers(a.ID), numbers(b.ID)) })
	return r
}

func (c control) judge(automated bool, hosts []config.Host, factsOf func(config.Host) facts) Result {
	r := Result{ID: c.id, Demand: c.demand, Automated: automated, Verdict: Manual}
	if len(hosts) == 0 {
		r.Reason = "etcd is external"
	}
	if c.check == nil || len(hosts) == 0 {
		return r
	}
	for _, h := range hosts {
		if err := c.check(factsOf(h)); err != nil {
			r.Findings = append(r.Findings, h.Name+": "+err.Error())
		}
	}
	switch {
	case r.Findings == nil:
		r.Verdict = Pass
	case automated:
		r.Verdict = Fail
	case c.excuse != "":
		r.Verdict, r.Reason = Exception, c.excuse
	default:
		r.Verdict = Warn
	}
	return r
}

func numbers(id string) (all []int) {
	for part := range strings.SplitSeq(id, ".") {
		n, _ := strconv.Atoi(part) // the table has only numbers
		all = append(all, n)
	}
	return all
}

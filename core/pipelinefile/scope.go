package pipelinefile

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/internal/step"
	"github.com/kubekeel/kubekeel/runtime"
)

// Scope is what a task's templates see on one host, for one item of its loop.
// It keeps the first failure, so a [Build] need not check each value.
type Scope struct {
	memory
	ctx  context.Context
	run  *run
	host *runtime.Host
	item any
	err  error
	// isSecret says that the task is secret, or that its templates have worked on a secret.
	isSecret bool
	// pieces are what they have made of one and is too short to be masked everywhere.
	pieces []string
}

// Host returns the host that the task is for.
func (s *Scope) Host() *runtime.Host { return s.host }

// Fail makes the task fail with err, without another attempt. Nil does nothing.
func (s *Scope) Fail(err error) {
	if s.err == nil {
		s.err = action.Permanent(err)
	}
}

// data is the dot of a template.
type data struct {
	Vars    variables
	Host    hostData
	Item    any
	Results map[string]result

	scope   *Scope
	yielded any
}

func (s *Scope) data() *data {
	return &data{Vars: s.vars, Host: s.describe(s.host), Item: s.item, Results: s.results, scope: s}
}

// Roles is a method because few templates need every host.
func (d *data) Roles() map[string][]hostData {
	rt := d.scope.run.runtime
	roles := map[string][]hostData{allHosts: d.scope.describeAll(rt.Hosts())}
	for _, role := range d.scope.run.roles {
		roles[role] = d.scope.describeAll(rt.Role(role))
	}
	return roles
}

// Yield takes a value out of a template as it is, not as text.
func (d *data) Yield(value any) string {
	d.yielded = value
	return ""
}

type hostData struct {
	Name, Address, InternalAddress string
	Roles                          []string
	Labels                         map[string]string

	scope *Scope
	host  *runtime.Host
}

func (s *Scope) describe(h *runtime.Host) hostData {
	d := hostData{Name: h.Name, Address: h.Address, InternalAddress: h.Address, Roles: slices.Clone(h.Roles), Labels: h.Labels, scope: s, host: h}
	if h.InternalAddress.IsValid() {
		d.InternalAddress = h.InternalAddress.String()
	}
	return d
}

func (s *Scope) describeAll(hosts []*runtime.Host) []hostData {
	all := make([]hostData, len(hosts))
	for i, h := range hosts {
		all[i] = s.describe(h)
	}
	return all
}

func (h hostData) String() string { return h.Name }

// Facts connects to a host that no task has needed.
func (h hostData) Facts() (runtime.Facts, error) {
	if !step.From(h.scope.ctx).Ready(h.host) {
		return runtime.Facts{}, errors.New(h.Name + " could not be reached")
	}
	return h.host.Facts, nil
}

func (h hostData) Results() map[string]result { return h.scope.run.recall(h.host).results }

// result is what register keeps.
type result struct {
	Changed, Skipped, Failed bool

	output action.Result
	// unknown says that a dry run left the task out, so it has no output.
	unknown bool
}

func (r result) known() error {
	if r.unknown {
		return action.ErrNotYet
	}
	return nil
}

func (r result) ExitCode() (int, error)  { return r.output.ExitCode, r.known() }
func (r result) Stdout() (string, error) { return r.text(r.output.Stdout) }
func (r result) Stderr() (string, error) { return r.text(r.output.Stderr) }

// text drops the last line breaks, as $(...) does in a shell.
func (r result) text(stream []byte) (string, error) {
	if r.output.Truncated {
		return "", errors.New("the command printed more than is kept; write it to a file, and fetch that")
	}
	return strings.TrimRight(string(stream), "\n"), r.known()
}

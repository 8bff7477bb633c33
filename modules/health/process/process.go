// Package process tells whether the cluster's programs run on a host, and why one has exited.
package process

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/internal/lastwords"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Process is a unit of systemd's, or a container in kube-system.
type Process struct {
	Name   string
	IsUnit bool
}

// The units.
var (
	Containerd  = Process{"containerd", true}
	Kubelet     = Process{"kubelet", true}
	EtcdService = Process{"etcd", true}
	Bridge      = Process{"kubekeel-bridge", true}

	units = []string{Containerd.Name, Kubelet.Name, EtcdService.Name, Bridge.Name}
)

// Containers returns the processes of those names.
func Containers(names ...string) (all []Process) {
	for _, name := range names {
		all = append(all, Process{Name: name})
	}
	return all
}

// State is that of a process's latest start. It is zero for one that the host does not have.
type State struct {
	Exists, Running bool
	// Exited says that it has ended by itself, and was not stopped.
	Exited  bool
	Started time.Time
	// Restarts counts those that nobody asked for. A container's count begins anew with each pod.
	Restarts int

	// pod tells a container's pods apart. log is a unit's name or a file.
	pod, log string
}

// Table is what runs on a host at one moment.
type Table struct {
	// Now is by the host's clock.
	Now    time.Time
	states map[Process]State
}

// Of returns a process's state.
func (t Table) Of(p Process) State { return t.states[p] }

// Runs reports whether all the processes do.
func (t Table) Runs(all ...Process) bool {
	return !slices.ContainsFunc(all, func(p Process) bool { return !t.Of(p).Running })
}

// Age is how long ago a process last started.
func (t Table) Age(p Process) time.Duration { return t.Now.Sub(t.Of(p).Started) }

var listScript = sh.Read(scripts, "list")

// Read looks at a host, in one round trip.
func Read(ctx context.Context, h *runtime.Host) (Table, error) {
	out, err := h.Run(ctx, remote.Command{Script: listScript, Args: units})
	return Parse(string(out.Stdout)), err
}

// Parse reads what sh/list.sh prints.
func Parse(text string) Table {
	t := Table{states: map[Process]State{}}
	running, bundles := map[string]bool{}, map[string]time.Time{}
	for block := range strings.SplitSeq(text, "\n\n") {
		t.addUnit(block)
	}
	for _, line := range runningLine.FindAllStringSubmatch(text, -1) {
		running[line[1]] = true
	}
	for line := range strings.Lines(text) {
		switch f := strings.Fields(line); {
		case len(f) == 2 && f[0] == "now":
			nanoseconds, _ := strconv.ParseInt(f[1], 10, 64)
			t.Now = time.Unix(0, nanoseconds)
		case len(f) == 4 && f[0] == "container":
			t.addContainer(f[1], f[2], f[3], running)
		case len(f) == 3 && f[0] == "bundle":
			bundles[path.Base(path.Dir(f[2]))] = parseTime(f[1])
		}
	}
	for _, named := range bundleName.FindAllStringSubmatch(text, -1) {
		if id, name := named[1], named[2]; running[id] {
			t.addUnlinked(Process{Name: name}, bundles[id])
		}
	}
	return t
}

var (
	runningLine = regexp.MustCompile(`(?m)^running (\w+)$`)
	bundleName  = regexp.MustCompile(`(\w+)/config\.json:cri\.container-name":"([^"]+)"`)
)

// addUnlinked takes a running container for the latest if no link is newer. Its own would be.
func (t Table) addUnlinked(p Process, made time.Time) {
	s := t.states[p]
	if !made.After(s.Started) {
		return
	}
	if s.Exited {
		s.Restarts++
	}
	s.Exists, s.Running, s.Exited, s.Started = true, true, false, made
	t.states[p] = s
}

// parseTime reads find's seconds since 1970.
func parseTime(text string) time.Time {
	seconds, _ := strconv.ParseFloat(text, 64)
	return time.UnixMilli(int64(seconds * 1000))
}

func (t Table) addUnit(properties string) {
	var s State
	for line := range strings.Lines(properties) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), "="); key {
		case "Id":
			s.log = strings.TrimSuffix(value, ".service")
		case "LoadState":
			s.Exists = value == "loaded"
		case "SubState":
			s.Running, s.Exited = value == "running", value == "failed" || strings.HasPrefix(value, "auto-restart")
		case "NRestarts":
			s.Restarts, _ = strconv.Atoi(value)
		case "ExecMainStartTimestamp":
			s.Started, _ = time.Parse("Mon 2006-01-02 15:04:05 MST", value) // empty if it never started
		}
	}
	t.states[Process{s.log, true}] = s
}

// addContainer reads a link that the kubelet makes as it starts a container:
// POD_NAMESPACE_NAME-ID.log, which leads to NAMESPACE_POD_UID/NAME/RESTARTS.log.
func (t Table) addContainer(made, link, log string, running map[string]bool) {
	id := strings.TrimSuffix(link[strings.LastIndexByte(link, '-')+1:], ".log")
	s := State{Exists: true, Running: running[id], Exited: !running[id], Started: parseTime(made), pod: path.Dir(log), log: log}
	s.Restarts, _ = strconv.Atoi(strings.TrimSuffix(path.Base(log), ".log"))
	if p := (Process{Name: path.Base(s.pod)}); s.Started.After(t.states[p].Started) {
		t.states[p] = s
	}
}

var logScript = sh.Read(scripts, "log")

// LastWords returns the line of its log that says why a process has exited.
func (s State) LastWords(ctx context.Context, h *runtime.Host) string {
	out, _ := h.Conn().Run(ctx, remote.Command{Script: logScript, Args: []string{strconv.Itoa(lastwords.Lines), s.log}}) // without a log, the exit still counts
	return lastwords.In(string(out.Stdout))
}

package etcd

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Etcdctl is the [Admin] that runs that program on the hosts.
type Etcdctl struct{ Spec cluster.Spec }

// Members implements [Admin].
func (c Etcdctl) Members(ctx context.Context, via *runtime.Host) (Members, error) {
	out, err := c.run(ctx, via, "member", "list", "--write-out=json")
	if err != nil {
		return nil, err
	}
	var answer struct{ Members Members }
	err = json.Unmarshal(out, &answer)
	return answer.Members, err
}

// Probe implements [Admin].
func (c Etcdctl) Probe(ctx context.Context, via *runtime.Host, members Members) error {
	access := c.Spec.EtcdKind().ForCtl(via.Host)
	access.Endpoints = nil
	for _, m := range members {
		if !m.IsLearner && len(m.ClientURLs) > 0 {
			access.Endpoints = append(access.Endpoints, m.ClientURLs[0])
		}
	}
	// It exits 1 if any member is unhealthy, and still reports on all.
	out, err := run(ctx, via, command(c.Spec, access, []string{"endpoint", "health", "--write-out=json"}))
	if parseErr := members.setHealth(out); parseErr != nil {
		return errors.Join(err, parseErr)
	}
	return nil
}

func (ms Members) setHealth(report []byte) error {
	var endpoints []struct {
		Endpoint, Error string
		Health          bool
	}
	if err := json.Unmarshal(report, &endpoints); err != nil {
		return fmt.Errorf("reading etcdctl's report of health: %w", err)
	}
	for i, m := range ms {
		problem := "it has never started"
		if m.IsLearner {
			problem = "it is still a learner"
		}
		for _, e := range endpoints {
			switch {
			case !slices.Contains(m.ClientURLs, e.Endpoint):
			case e.Health:
				problem = ""
			default:
				problem = e.Endpoint + ": " + strings.ReplaceAll(e.Error, "context deadline exceeded", "no answer")
			}
		}
		ms[i].Problem = problem
	}
	return nil
}

// Statuses implements [Admin].
func (c Etcdctl) Statuses(ctx context.Context, via *runtime.Host, all bool) ([]Status, error) {
	out, err := c.run(ctx, via, "endpoint", "status", "--write-out=json", "--cluster="+strconv.FormatBool(all))
	var answers []struct {
		Status struct {
			Header struct {
				Member   uint64 `json:"member_id"`
				Revision int64
			}
			Version string
			DBSize  int64
			Leader  uint64
		}
	}
	if parseErr := json.Unmarshal(out, &answers); parseErr != nil {
		return nil, cmp.Or(err, parseErr)
	}
	statuses := make([]Status, len(answers))
	for i, answer := range answers {
		a := answer.Status
		statuses[i] = Status{a.Header.Member, a.Leader == a.Header.Member, a.Version, a.DBSize, a.Header.Revision}
	}
	return statuses, err
}

// Has implements [Admin].
func (c Etcdctl) Has(ctx context.Context, via *runtime.Host, key string) (bool, error) {
	out, err := c.run(ctx, via, "get", "--keys-only", key)
	return len(bytes.TrimSpace(out)) > 0, err
}

// Save implements [Admin].
func (c Etcdctl) Save(ctx context.Context, via *runtime.Host, file string) error {
	_, err := via.Run(ctx, remote.Command{
		Script: `umask 077 && mkdir -p "$1" && shift && exec "$@"`,
		Args:   append([]string{path.Dir(file)}, Command(c.Spec, via.Host, DialTimeout(ctx), "snapshot", "save", file)...),
	})
	return err
}

// AddLearner implements [Admin].
func (c Etcdctl) AddLearner(ctx context.Context, via *runtime.Host, name, peerURL string) error {
	_, err := c.run(ctx, via, "member", "add", name, "--learner", "--peer-urls="+peerURL)
	return err
}

// Promote implements [Admin].
func (c Etcdctl) Promote(ctx context.Context, via *runtime.Host, m Member) error {
	_, err := c.run(ctx, via, "member", "promote", m.hexID())
	return err
}

// Remove implements [Admin].
func (c Etcdctl) Remove(ctx context.Context, via *runtime.Host, m Member) error {
	_, err := c.run(ctx, via, "member", "remove", m.hexID())
	return err
}

func (c Etcdctl) run(ctx context.Context, via *runtime.Host, args ...string) ([]byte, error) {
	return run(ctx, via, command(c.Spec, c.Spec.EtcdKind().ForCtl(via.Host), args))
}

// Command returns a command line of etcdctl for one of [Hosts]. It talks to
// that host's member, or to the first endpoint of an external etcd.
func Command(spec cluster.Spec, h config.Host, args ...string) []string {
	access := spec.EtcdKind().ForCtl(h)
	access.Endpoints = access.Endpoints[:1]
	return command(spec, access, args)
}

var toolScript = sh.Read(scripts, "tool")

// Tool begins a command line of etcdctl or etcdutl, which the hosts of an adopted cluster may lack.
func Tool(spec cluster.Spec, name string) []string {
	if spec.Origin != nil && (spec.EtcdKind().AsPods() || name == "etcdutl") {
		return []string{"sh", "-c", toolScript, name}
	}
	return []string{cluster.ProgramPath(name)}
}

func command(spec cluster.Spec, access config.ExternalEtcd, args []string) []string {
	line := append(Tool(spec, "etcdctl"), "--endpoints="+strings.Join(access.Endpoints, ","))
	if access.CAFile != "" {
		line = append(line, "--cacert="+access.CAFile)
	}
	if access.CertFile != "" {
		line = append(line, "--cert="+access.CertFile, "--key="+access.KeyFile)
	}
	return append(line, args...)
}

// DialTimeout is the flag for how long etcdctl may take to connect.
func DialTimeout(ctx context.Context) string {
	return "--dial-timeout=" + deadline.Seconds(ctx, 2*time.Second)
}

func run(ctx context.Context, h *runtime.Host, line []string) ([]byte, error) {
	var stdout bytes.Buffer
	_, err := h.Run(ctx, remote.Command{Args: append(line, DialTimeout(ctx), "--command-timeout="+deadline.Seconds(ctx, 5*time.Second)), Stdout: &stdout})
	exit, failed := errors.AsType[*runtime.ExitError](err)
	switch {
	case !failed:
	case exit.Output.ExitCode == 127:
		err = fmt.Errorf("%w: %s lacks etcdctl", action.ErrNotYet, h.Name)
	default:
		err = fmt.Errorf("etcdctl on %s: %s", h.Name, complaint(exit.Output.Stderr))
	}
	return stdout.Bytes(), err
}

// complaint drops the client library's log, which comes before etcdctl's own words.
func complaint(stderr []byte) string {
	text := strings.TrimSpace(string(stderr))
	if i := strings.LastIndex(text, "Error: "); i >= 0 {
		last := text[i+len("Error: "):]
		// "context deadline exceeded" hides the cause, which only that log has.
		if _, cause, ok := strings.Cut(text[:i], "desc = "); ok && strings.Contains(last, "deadline") {
			cause, _, _ = strings.Cut(cause, "\n")
			return strings.NewReplacer(`\"`, "", `"}`, "").Replace(cause)
		}
		return last
	}
	return text
}

// Package kube runs kubectl and helm on a control-plane host, as actions.
package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

const (
	// AdminConf is the kubeconfig that kubeadm leaves on each control plane.
	AdminConf = "/etc/kubernetes/admin.conf"
	// Scope is the part of a host's record that deleting the cluster removes.
	Scope = "kubernetes"
	// CacheDir keeps kubectl's and helm's caches off the disk.
	CacheDir = "/run/kubekeel-cache"
)

// ConfigPath is where a rendered manifest is kept on the host.
func ConfigPath(name string) string { return path.Join("/etc/kubernetes", name) }

// API is the way to a cluster from its control-plane hosts. The zero API uses
// [AdminConf] and the helm on the PATH.
type API struct {
	Kubeconfig string
	Helm       string
	// Prefer, if set, picks the hosts among which [API.FirstMaster] chooses, unless it picks none.
	Prefer func(*runtime.Host) bool
}

func (a API) kubeconfig() string { return cmp.Or(a.Kubeconfig, AdminConf) }

// Command returns a kubectl command line.
func (a API) Command(args ...string) []string {
	return append([]string{"kubectl", "--kubeconfig", a.kubeconfig(), "--cache-dir", CacheDir}, args...)
}

// answerTime is how long an API server may take over one request.
const answerTime = 20 * time.Second

// RequestTimeout returns the flag with which kubectl gives up on a server that does not answer.
func RequestTimeout(ctx context.Context) string {
	return "--request-timeout=" + deadline.Seconds(ctx, answerTime)
}

// Kubectl runs kubectl and returns all that it printed. Where there is no
// cluster yet, the error wraps [action.ErrNotYet].
func (a API) Kubectl(ctx context.Context, h *runtime.Host, stdin io.Reader, args ...string) ([]byte, error) {
	// Streamed, so that it has no limit and no Secret ends up in an error.
	var stdout bytes.Buffer
	// Collecting garbage less often saves a fifth of the time that kubectl takes to start.
	_, err := h.Run(ctx, remote.Command{Args: a.Command(args...), Env: []string{"GOGC=400"}, Stdin: stdin, Stdout: &stdout})
	if exit, ok := errors.AsType[*runtime.ExitError](err); ok {
		if exit.Output.ExitCode == 127 || bytes.Contains(exit.Output.Stderr, []byte(a.kubeconfig()+": no such file")) {
			return nil, fmt.Errorf("%w: the host lacks kubectl or %s", action.ErrNotYet, a.kubeconfig())
		}
	}
	return stdout.Bytes(), err
}

// List runs kubectl get and decodes each object. Named objects that do not exist
// are left out.
func List[T any](ctx context.Context, a API, h *runtime.Host, args ...string) ([]T, error) {
	out, err := a.Kubectl(ctx, h, nil, append([]string{"get", "--ignore-not-found", RequestTimeout(ctx), "-o", "json"}, args...)...)
	if err != nil {
		return nil, err
	}
	return decodeList[T](out)
}

// Get is [List] for one object. It returns nil if there is none.
func Get[T any](ctx context.Context, a API, h *runtime.Host, args ...string) (*T, error) {
	items, err := List[T](ctx, a, h, args...)
	if err != nil || len(items) == 0 {
		return nil, err
	}
	return &items[0], nil
}

// decodeList reads kubectl's output, which is nothing, an object or a List.
func decodeList[T any](out []byte) ([]T, error) {
	if len(bytes.TrimSpace(out)) == 0 {
		return nil, nil
	}
	var list struct {
		Kind  string
		Items []T
	}
	err := json.Unmarshal(out, &list)
	if err == nil && !strings.HasSuffix(list.Kind, "List") {
		list.Items = make([]T, 1)
		err = json.Unmarshal(out, &list.Items[0])
	}
	if err != nil {
		return nil, fmt.Errorf("reading kubectl's output: %w", err)
	}
	return list.Items, nil
}

// UnknownKind reports whether kubectl failed because the cluster has no such
// kind of object.
func UnknownKind(err error) bool {
	exit, ok := errors.AsType[*runtime.ExitError](err)
	return ok && (bytes.Contains(exit.Output.Stderr, []byte("no matches for kind")) ||
		bytes.Contains(exit.Output.Stderr, []byte("doesn't have a resource type")))
}

const healthTimeout = 5 * time.Second

// Probe asks one of a component's health endpoints, such as /readyz. The flags say where.
func (a API) Probe(ctx context.Context, h *runtime.Host, endpoint string, flags ...string) error {
	_, err := a.Kubectl(ctx, h, nil, append([]string{"get", "--raw", endpoint, "--request-timeout=" + deadline.Seconds(ctx, healthTimeout)}, flags...)...)
	return err
}

// FirstMaster selects the first healthy control-plane host in the file's order.
// If none is healthy it selects the first that is connected, whose commands
// then say what is wrong.
func (a API) FirstMaster(ctx context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
	masters := rt.Role(config.RoleControlPlane)
	if len(masters) == 0 {
		return nil, errors.New("the file names no control-plane host\n  Add one under roleGroups.control-plane.")
	}
	var connected []*runtime.Host
	for _, h := range masters {
		if h.Conn() != nil {
			connected = append(connected, h)
		}
	}
	if a.Prefer != nil && slices.ContainsFunc(connected, a.Prefer) {
		connected = slices.DeleteFunc(connected, func(h *runtime.Host) bool { return !a.Prefer(h) })
	}
	switch len(connected) {
	case 0:
		return masters[:1], masters[0].Connect(ctx)
	case 1:
		return connected, nil
	}
	for _, h := range connected {
		if a.Probe(ctx, h, "/readyz") == nil {
			return []*runtime.Host{h}, nil
		}
	}
	return connected[:1], nil
}

// OnFirstMaster runs f on the first master, for tasks that work on another host.
func (a API) OnFirstMaster(ctx context.Context, rt *runtime.Runtime, f func(master *runtime.Host) error) error {
	masters, err := a.FirstMaster(ctx, rt)
	if err != nil {
		return err
	}
	return f(masters[0])
}

package kube

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Command returns a kubectl command line.
func (a API) Command(args ...string) []string {
	return append([]string{"kubectl", "--kubeconfig", a.kubeconfig(), "--cache-dir", CacheDir}, args...)
}

// RequestTimeout returns the flag with which kubectl gives up on a server that does not answer.
func RequestTimeout(ctx context.Context) string {
	return "--request-timeout=" + deadline.Seconds(ctx, answerTime)
}

// lessGarbage saves a fifth of the time that kubectl takes to start.
var lessGarbage = []string{"GOGC=400"}

// kubectl is the [Carrier] for a host whose sshd does not forward.
type kubectl struct {
	api  API
	host *runtime.Host
}

func (k kubectl) Carry(ctx context.Context, r Request) (io.ReadCloser, error) {
	if r.Verb == VerbWatch {
		// It would hold one of the host's few sessions. A wait then looks at intervals.
		return nil, errors.ErrUnsupported
	}
	// kubectl opens /dev/stdin anew, which works only on a pipe.
	cmd := remote.Command{Script: `cat | "$@"`, Args: k.api.Command(arguments(r)...), Env: lessGarbage, Stdin: bytes.NewReader(r.Body)}
	// Streamed, so that it has no limit and no Secret ends up in an error.
	var answer bytes.Buffer
	cmd.Stdout = &answer
	if err := k.run(ctx, cmd); err != nil {
		return nil, err
	}
	return io.NopCloser(&answer), nil
}

func arguments(r Request) (args []string) {
	switch r.Verb {
	case VerbPatch:
		kind := r.Plural
		if group, version, ok := strings.Cut(r.GroupVersion, "/"); ok {
			kind += "." + version + "." + group
		}
		args = []string{"patch", kind, r.Name, "--namespace=" + r.Namespace, "--subresource=" + r.Subresource, "--type=merge", "--patch-file=/dev/stdin"}
	case VerbPreview:
		args = append(applyArgs(r.Manager, r.Namespace), "--dry-run=server", "--output=json", "--filename=-")
	case VerbCreate:
		args = []string{"create", "--raw", r.URL(), "--filename=-"}
	case VerbDelete:
		args = []string{"delete", "--raw", r.URL()}
	default:
		args = []string{"get", "--raw", r.URL()}
	}
	if r.Server.IsValid() {
		args = append(args, "--server=https://"+r.Server.String())
	}
	if r.Unverified {
		args = append(args, "--insecure-skip-tls-verify")
	}
	return args
}

var (
	serverSays = regexp.MustCompile(`(?s)Error from server(?: \((\w+)\))?: (.*)`)
	codes      = map[string]int{"NotFound": http.StatusNotFound, "Forbidden": http.StatusForbidden, "TooManyRequests": http.StatusTooManyRequests,
		"InternalError": http.StatusInternalServerError}
)

// run is the one place that reads kubectl's words.
func (k kubectl) run(ctx context.Context, cmd remote.Command) error {
	out, err := k.host.Run(ctx, cmd)
	exit, failed := errors.AsType[*runtime.ExitError](err)
	if !failed {
		return err
	}
	if said := serverSays.FindSubmatch(out.Stderr); said != nil {
		return &StatusError{Code: codes[string(said[1])], Message: string(bytes.TrimSpace(said[2]))}
	}
	exit.Command = remote.Quote(cmd.Args...)
	return err
}

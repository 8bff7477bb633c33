// Package relay has programs and images cross the workstation's link once. For the length of a run, a
// few hosts serve them with the CNCF distribution registry, and the others fetch them with bash.
package relay

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/internal/lastwords"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/secret"
)

// Blob is a program, or a layer of an image.
type Blob struct {
	// SHA256 is in hex.
	SHA256 string
	Size   int64
	Open   func() (io.ReadCloser, error)
	// IsPacked says that gzip would not shrink it.
	IsPacked bool
}

const (
	// Port is where the serving hosts listen.
	Port = 10270
	// hostsPerServer and serversPerServer bound what one host's link carries.
	hostsPerServer   = 16
	serversPerServer = 4
)

// Relay starts nothing until a host asks for something. A nil Relay has nothing for any host.
type Relay struct {
	servers  []*server
	serverOf map[*runtime.Host]*server
	// direct holds the hosts that have failed to get something from their server.
	direct sync.Map
}

// New chooses the servers among the hosts, which it takes in order, as they would be racked.
// registry returns that program for a host, if there is one for its architecture.
func New(hosts []*runtime.Host, registry func(*runtime.Host) (Blob, bool)) *Relay {
	r := &Relay{serverOf: map[*runtime.Host]*server{}}
	password := secret.New(rand.Text())
	var unserved []*runtime.Host
	for _, h := range hosts {
		program, canServe := registry(h)
		if n := len(r.servers); canServe && len(r.serverOf) >= n*hostsPerServer {
			s := newServer(h, program, password)
			if n > 0 {
				s.parent = r.servers[(n-1)/serversPerServer]
			}
			r.servers = append(r.servers, s)
		}
		if unserved = append(unserved, h); len(r.servers) > 0 {
			for _, h := range unserved {
				r.serverOf[h] = r.servers[len(r.servers)-1]
			}
			unserved = nil
		}
	}
	return r
}

// Close returns once the servers are gone from their hosts.
func (r *Relay) Close() {
	if r == nil {
		return
	}
	var all sync.WaitGroup
	for _, s := range r.servers {
		all.Go(s.close)
	}
	all.Wait()
}

// Fetch has h write a blob to a path. It returns [errors.ErrUnsupported] where the workstation has to send it.
func (r *Relay) Fetch(ctx context.Context, h *runtime.Host, b Blob, path string) error {
	return r.through(ctx, h, []Blob{b}, func(ctx context.Context, s *server) error {
		return run(ctx, h, s.asSource(ctx), nil, "save", b.SHA256, fmt.Sprint(b.Size), path)
	})
}

// through runs get once h's server has the blobs. After a failure it says so, and serves that host no more.
func (r *Relay) through(ctx context.Context, h *runtime.Host, blobs []Blob, get func(context.Context, *server) error) error {
	if r == nil || r.serverOf[h] == nil {
		return errors.ErrUnsupported
	}
	if _, isDirect := r.direct.Load(h); isDirect {
		return errors.ErrUnsupported
	}
	s := r.serverOf[h]
	err := s.lend(ctx, blobs, func(ctx context.Context) error { return get(ctx, s) })
	if err == nil || ctx.Err() != nil {
		return err
	}
	if _, wasTold := r.direct.LoadOrStore(h, true); !wasTold {
		report.Warnf(ctx, "kk sends this host its programs and images itself, since it gets none from %s at %s: %s", s.host.Name, s.address(), cause(err))
	}
	return errors.ErrUnsupported
}

func cause(err error) string {
	if exit, ok := errors.AsType[*runtime.ExitError](err); ok {
		return lastwords.In(string(exit.Output.Stderr))
	}
	first, _, _ := strings.Cut(err.Error(), "\n")
	return first
}

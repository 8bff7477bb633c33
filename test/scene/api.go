package scene

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
)

// API stands in for an API server. It serves fixed objects, and notes what it is asked to change.
type API struct {
	// Answers holds JSON by a request's URL. Any other is not found.
	Answers map[string]string
	// Refuse, if set, may fail a change.
	Refuse func(kube.Request) error

	mu      sync.Mutex
	changes []string
}

// Kube returns the way to the stand-in, from any host.
func (a *API) Kube() kube.API {
	return kube.API{On: func(*runtime.Host) kube.Client { return kube.Client{Carrier: a} }}
}

// Carry implements [kube.Carrier].
func (a *API) Carry(_ context.Context, r kube.Request) (io.ReadCloser, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch answer, found := a.Answers[r.URL()]; {
	case r.Verb == kube.VerbWatch:
		return nil, errors.ErrUnsupported
	case r.Verb == kube.VerbGet && found:
		return io.NopCloser(strings.NewReader(answer)), nil
	case r.Verb == kube.VerbGet:
		return nil, &kube.StatusError{Code: http.StatusNotFound}
	}
	a.changes = append(a.changes, fmt.Sprintf("%s %s %s", r.Verb, r.URL(), r.Body))
	if a.Refuse != nil {
		return http.NoBody, a.Refuse(r)
	}
	return http.NoBody, nil
}

// Changes lists them, one a line.
func (a *API) Changes() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return strings.Join(a.changes, "\n")
}

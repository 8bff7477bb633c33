package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/internal/deadline"
)

// Client asks an API server about the few objects that kk reads and changes.
type Client struct{ Carrier }

const (
	// answerTime is how long an API server may take over one request, and healthTime over a probe.
	answerTime = 20 * time.Second
	healthTime = 5 * time.Second
	// requestsAtOnce stays below the commands that a host runs at a time, should kubectl carry them.
	requestsAtOnce = 8
)

func (c Client) ask(ctx context.Context, r Request, patience time.Duration) ([]byte, error) {
	patience = deadline.Of(ctx, patience)
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var text []byte
	answer, err := c.Carry(limited, r)
	if err == nil {
		defer answer.Close()
		text, err = io.ReadAll(answer)
	}
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("no answer to %s %s within %s", r.Verb, r.URL(), patience)
	}
	return text, err
}

// Get returns the named object, or nil if there is none.
func Get[T any](ctx context.Context, c Client, r Ref) (*T, error) {
	text, err := c.ask(ctx, Request{Verb: VerbGet, Ref: r}, answerTime)
	if err != nil {
		return nil, unlessAbsent(err)
	}
	object := new(T)
	if err := json.Unmarshal(text, object); err != nil {
		return nil, fmt.Errorf("reading %s: %w", r, err)
	}
	return object, nil
}

// List returns, in order, the objects that exist of those that the refs name or select.
// A kind that the cluster lacks has none.
func List[T any](ctx context.Context, c Client, refs ...Ref) ([]T, error) {
	found := make([][]T, len(refs))
	var g errgroup.Group
	g.SetLimit(requestsAtOnce)
	for i, r := range refs {
		g.Go(func() (err error) {
			found[i], err = list[T](ctx, c, r)
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(found...), nil
}

func list[T any](ctx context.Context, c Client, r Ref) ([]T, error) {
	if r.Name != "" {
		object, err := Get[T](ctx, c, r)
		if object == nil {
			return nil, err
		}
		return []T{*object}, nil
	}
	all, err := Get[struct {
		Kind  string
		Items []T
	}](ctx, c, r)
	if all == nil {
		return nil, err
	}
	// Only the list says of which kind its items are.
	kind := fmt.Appendf(nil, `{"kind":%q}`, strings.TrimSuffix(all.Kind, "List"))
	for i := range all.Items {
		if err := json.Unmarshal(kind, &all.Items[i]); err != nil {
			return nil, err
		}
	}
	return all.Items, nil
}

func unlessAbsent(err error) error {
	if HasCode(err, http.StatusNotFound) {
		return nil
	}
	return err
}

// Send makes a request whose answer does not matter.
func (c Client) Send(ctx context.Context, r Request) error {
	_, err := c.ask(ctx, r, answerTime)
	return err
}

// Patch merges JSON into an object.
func (c Client) Patch(ctx context.Context, r Ref, patch []byte) error {
	return c.Send(ctx, Request{Verb: VerbPatch, Ref: r, Body: patch})
}

// SetData sets one key of a ConfigMap.
func (c Client) SetData(ctx context.Context, r Ref, key, text string) error {
	patch, err := json.Marshal(map[string]map[string]string{"data": {key: text}})
	if err != nil {
		return err
	}
	return c.Patch(ctx, r, patch)
}

// Delete removes the objects, if there are any, and does not wait for them to go.
func (c Client) Delete(ctx context.Context, r Ref) error {
	return unlessAbsent(c.Send(ctx, Request{Verb: VerbDelete, Ref: r}))
}

// Restart has a workload replace its pods, as kubectl rollout restart does.
func (c Client) Restart(ctx context.Context, r Ref) error {
	const patch = `{"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":%q}}}}}`
	return c.Patch(ctx, r, fmt.Appendf(nil, patch, time.Now().Format(time.RFC3339)))
}

// Ready asks an API server whether it is. A zero address stands for the kubeconfig's.
func (c Client) Ready(ctx context.Context, server netip.AddrPort) error {
	_, err := c.ask(ctx, Request{Verb: VerbGet, Endpoint: "/readyz", Server: server}, healthTime)
	return err
}

// IsEnding reports whether [Client.Ready] has met a server that was told to stop. It may go on answering for a minute.
func IsEnding(unready error) bool {
	return unready != nil && strings.Contains(unready.Error(), "shutdown failed")
}

// Healthy asks the scheduler or the controller manager, which sign their own certificates.
func (c Client) Healthy(ctx context.Context, server netip.AddrPort) error {
	_, err := c.ask(ctx, Request{Verb: VerbGet, Endpoint: "/healthz", Server: server, Unverified: true}, healthTime)
	return err
}

// Probe asks an API server whether it lives, as a kubelet does.
func (c Client) Probe(ctx context.Context, server netip.AddrPort) error {
	_, err := c.ask(ctx, Request{Verb: VerbGet, Endpoint: "/livez", Server: server, Anonymous: true}, healthTime)
	return err
}

// KubeletPod is a pod as its kubelet has it.
type KubeletPod struct {
	Object
	Status struct{ Phase string }
}

// KubeletPods asks a kubelet, which signs its own certificate, for the pods that it is to run.
func (c Client) KubeletPods(ctx context.Context, kubelet netip.AddrPort) ([]KubeletPod, error) {
	text, err := c.ask(ctx, Request{Verb: VerbGet, Endpoint: "/pods", Server: kubelet, Unverified: true}, answerTime)
	if err != nil {
		return nil, err
	}
	var pods struct{ Items []KubeletPod }
	err = json.Unmarshal(text, &pods)
	return pods.Items, err
}

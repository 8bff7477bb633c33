package preflight

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

var reachScript = sh.Read(scripts, "reach")

// attempt is a connection that the cluster will need.
type attempt struct {
	from, to *subject
	port     port
	// reason is empty if it worked.
	reason string
}

func (a attempt) target() string { return fmt.Sprintf("%s/%d", a.to.InternalAddress, a.port.number) }

// attempts leaves out another cluster's hosts, and those that lack their
// address, which may be a stranger's.
func (s scene) attempts(thorough bool) []attempt {
	usable := slices.DeleteFunc(slices.Clone(s.all), func(h *subject) bool {
		return s.Found.Standing(h.Name) == survey.Other || !h.placed() || len(missing([]string{"bash", "xargs"}, h.commands)) > 0
	})
	var all []attempt
	for _, p := range s.ports() {
		if p.from == nil {
			continue
		}
		among := func(in hosts) []*subject {
			return slices.DeleteFunc(slices.Clone(usable), func(h *subject) bool { return !in(h.Host.Host) })
		}
		sources, targets := among(p.from), among(p.on)
		for i, to := range targets {
			for _, from := range callers(sources, i, len(targets)) {
				if from != to && (thorough || from.newcomer || to.newcomer) {
					all = append(all, attempt{from: from, to: to, port: p})
				}
			}
		}
	}
	return all
}

// maxCallers keeps the attempts from growing with the square of the hosts.
const maxCallers = 16

// callers returns the sources that try the ith of the targets. Where both are many, those are
// spread over the file, and so over its racks, and each source gets as many turns as another.
func callers(sources []*subject, i, targets int) []*subject {
	if min(len(sources), targets) <= maxCallers {
		return sources
	}
	some := make([]*subject, maxCallers)
	for k := range some {
		some[k] = sources[(i+1+k*len(sources)/maxCallers)%len(sources)]
	}
	return some
}

// party is one host's share of the attempts.
type party struct {
	listen, dial []string
	// listening says that the stand-in listeners are up.
	listening bool
	failures  map[string]string
}

// reach makes every attempt. Each host must listen for as long as any other
// dials, so they all run at once, which a RemoteTask does not promise.
func (c *Checks) reach(ctx context.Context, rt *runtime.Runtime) error {
	attempts := c.scene(rt).attempts(c.thorough)
	parties := map[*subject]*party{}
	of := func(h *subject) *party {
		parties[h] = cmp.Or(parties[h], &party{failures: map[string]string{}})
		return parties[h]
	}
	for _, a := range attempts {
		of(a.from).dial = append(of(a.from).dial, a.target())
		// Where kk has started things, a listener could take the port from one that restarts.
		at := netip.AddrPortFrom(a.to.InternalAddress, uint16(a.port.number)).String()
		if !a.served() && !a.to.survey.RanKubeadm && a.to.newcomer && !slices.Contains(of(a.to).listen, at) {
			of(a.to).listen = append(of(a.to).listen, at)
		}
	}
	if err := meet(ctx, parties); err != nil {
		return err
	}
	c.blocked = nil
	for _, a := range attempts {
		a.reason = strings.ToLower(of(a.from).failures[a.target()])
		// With no listener, a refusal shows that the packets get through.
		if a.reason != "" && (a.reason != "connection refused" || a.served() || of(a.to).listening) {
			c.blocked = append(c.blocked, a)
		}
	}
	return nil
}

// served reports whether something listened at the target when it was probed.
func (a attempt) served() bool { return a.to.holder(tcp, a.to.InternalAddress, a.port.number) != nil }

// meet runs reach.sh on each host, and keeps them in step.
func meet(ctx context.Context, parties map[*subject]*party) error {
	var ready, done sync.WaitGroup
	ready.Add(len(parties))
	done.Add(len(parties))
	running, end := context.WithCancel(ctx)
	defer end()
	var g errgroup.Group
	for h, p := range parties {
		g.Go(func() error {
			isReady, isDone := sync.OnceFunc(ready.Done), sync.OnceFunc(done.Done)
			defer isDone()
			defer isReady()
			r, w := io.Pipe()
			go func() {
				_, err := h.Run(running, remote.Command{
					Args: append([]string{"bash", "-c", reachScript, "bash"}, p.dial...),
					Env: []string{
						"LISTEN=" + strings.Join(p.listen, " "), "SHORT=" + deadline.Seconds(ctx, time.Second),
						"LONG=" + deadline.Seconds(ctx, 5*time.Second), "LIFE=" + deadline.Seconds(ctx, 5*time.Minute),
					},
					Stdin: gate{&ready}, Stdout: w,
				})
				w.CloseWithError(err)
			}()
			if finished, err := p.read(r, isReady, isDone); !finished {
				return fmt.Errorf("cannot check the ports from %s: %w", h.Name, cmp.Or(err, io.ErrUnexpectedEOF))
			}
			return nil
		})
	}
	done.Wait()
	end()
	return g.Wait()
}

// read follows the script's output until the script has been ended.
func (p *party) read(r io.Reader, ready, done func()) (finished bool, err error) {
	lines := bufio.NewScanner(r)
	for lines.Scan() {
		switch key, rest, _ := strings.Cut(lines.Text(), " "); key {
		case "listening":
			p.listening = true
		case "ready":
			ready()
		case "failed":
			target, reason, _ := strings.Cut(rest, " ")
			p.failures[target] = reason
		case "done":
			finished = true
			done()
		}
	}
	return finished, lines.Err()
}

// gate is an empty stdin that ends once every host is ready.
type gate struct{ ready *sync.WaitGroup }

func (g gate) Read([]byte) (int, error) {
	g.ready.Wait()
	return 0, io.EOF
}

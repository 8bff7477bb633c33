package sshd

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Relay stands in for the network between kk and a server: it delays, counts,
// freezes and cuts. It loses no packets and has no limit on bandwidth.
type Relay struct {
	Address string
	Port    int

	server *Server
	delay  time.Duration // each way

	connections, sent, received, trips atomic.Int64

	mu    sync.Mutex
	pairs []*pair
}

// A pair is one relayed connection.
type pair struct {
	client, server net.Conn
	frozen         atomic.Bool
	// heard is the depth of the last delivery to the client and to the server.
	heard [2]atomic.Int64
}

// Relay starts a relay to s that adds rtt to every round trip.
func (s *Server) Relay(rtt time.Duration) *Relay {
	s.t.Helper()
	l, err := net.Listen("tcp", net.JoinHostPort(s.Address, "0"))
	must(s.t, err)
	r := &Relay{Address: s.Address, Port: l.Addr().(*net.TCPAddr).Port, server: s, delay: rtt / 2}
	r.serve(s.t, l)
	return r
}

func (r *Relay) serve(t testing.TB, l net.Listener) {
	var accepting, pumping sync.WaitGroup
	t.Cleanup(func() {
		l.Close()
		accepting.Wait()
		r.Cut()
		pumping.Wait()
	})
	accepting.Go(func() {
		for {
			client, err := l.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", r.server.Addr())
			if err != nil {
				client.Close()
				continue
			}
			p := &pair{client: client, server: server}
			r.connections.Add(1)
			r.mu.Lock()
			r.pairs = append(r.pairs, p)
			r.mu.Unlock()
			pumping.Go(func() { r.pump(p, true) })
			pumping.Go(func() { r.pump(p, false) })
		}
	})
}

// Target is the server's Target, through the relay.
func (r *Relay) Target() remote.Target {
	t := r.server.Target()
	t.Port = r.Port
	return t
}

// Connections returns how many connections the relay has accepted.
func (r *Relay) Connections() int { return int(r.connections.Load()) }

// Bytes returns how many bytes went to the server and came from it.
func (r *Relay) Bytes() (sent, received int64) { return r.sent.Load(), r.received.Load() }

// RoundTrips returns the length of the longest chains of request and answer so
// far, summed over the connections. It is exact when the relay's delay exceeds
// the gaps within one request.
func (r *Relay) RoundTrips() int { return int(r.trips.Load()) }

// Freeze makes the open connections fall silent for good, and hides from each
// end that the other has closed. New connections work.
func (r *Relay) Freeze() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.pairs {
		p.frozen.Store(true)
	}
}

// Strand closes the client's end of the open connections, and hides that from the server.
func (r *Relay) Strand() {
	r.Freeze()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.pairs {
		p.client.Close()
	}
}

// Cut closes the open connections. New connections work.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.pairs {
		p.client.Close()
		p.server.Close()
	}
	r.pairs = nil
}

func (r *Relay) pump(p *pair, upstream bool) {
	type packet struct {
		data  []byte
		due   time.Time
		depth int64
	}
	from, to, count, near, far, step := p.server, p.client, &r.received, &p.heard[1], &p.heard[0], int64(0)
	if upstream {
		from, to, count, near, far, step = to, from, &r.sent, far, near, 1
	}
	queue := make(chan packet, 1024)
	go func() {
		defer close(queue)
		buf := make([]byte, 64<<10)
		for {
			n, err := from.Read(buf)
			if err != nil {
				return
			}
			queue <- packet{bytes.Clone(buf[:n]), time.Now().Add(r.delay), near.Load() + step}
		}
	}()
	for next := range queue {
		time.Sleep(time.Until(next.due))
		if p.frozen.Load() {
			continue
		}
		count.Add(int64(len(next.data)))
		if before := far.Swap(next.depth); !upstream {
			r.trips.Add(next.depth - before)
		}
		_, _ = to.Write(next.data) // the other pump sees a closed connection
	}
	if !p.frozen.Load() {
		to.Close()
	}
}

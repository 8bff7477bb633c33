package dns

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

const lookupTimeout = 2 * time.Minute

// lookup asks, from a node, for the API's Service: through the name server that
// the node's pods get, and through the one that kk has made ready for them.
func (d *DNS) lookup(h *runtime.Host) action.Wait {
	servers := []netip.Addr{d.clusterDNS[0]}
	if used := d.nodes.Get(h).clusterDNS; len(used) > 0 {
		servers = slices.Compact(append(servers, used[0]))
	}
	if d.coreConfig.write && !d.coreConfig.missing && !slices.Contains(servers, d.address) {
		// The cache may still have the old Corefile's answer.
		servers = append(servers, d.address)
	}
	return d.lookupThrough(servers...)
}

func (d *DNS) lookupThrough(servers ...netip.Addr) action.Wait {
	q := question{name: "kubernetes.default.svc." + d.domain() + ".", want: d.want.ServiceAddress(1)}
	return action.Wait{
		For:     q.name + " to resolve through " + list(servers),
		Timeout: lookupTimeout,
		Until: func(ctx context.Context, h *runtime.Host) error {
			var errs []error
			for _, server := range servers {
				if err := q.ask(ctx, h, "", server); err != nil {
					errs = append(errs, fmt.Errorf("%s: %w", server, err))
				}
			}
			return errors.Join(errs...)
		},
		Explain: func(ctx context.Context, h *runtime.Host) string {
			if err := q.ask(ctx, h, "", d.address); err != nil {
				return fmt.Sprintf("  CoreDNS at %s fails too: %v\n  Check kube-proxy on this node, and that it reaches the pods of the other nodes.", d.address, err)
			}
			return fmt.Sprintf("  CoreDNS answers at %s, so look at this node's nodelocaldns pod and its kubelet's clusterDNS.", d.address)
		},
	}
}

type question struct {
	name string
	want netip.Addr
}

var exchangeScript = sh.Read(scripts, "exchange")

// Resolves asks a name server for the API's Service, from a pod's network namespace or, with none, from the host's.
func Resolves(ctx context.Context, h *runtime.Host, namespace string, server netip.Addr, domain string, api netip.Addr) error {
	return question{name: "kubernetes.default.svc." + domain + ".", want: api}.ask(ctx, h, namespace, server)
}

// Within returns a command line that runs in a network namespace, if one is named.
func Within(namespace string, line ...string) []string {
	if namespace == "" {
		return line
	}
	return append([]string{"nsenter", "--net=" + namespace}, line...)
}

func (q question) ask(ctx context.Context, h *runtime.Host, namespace string, server netip.Addr) error {
	query, err := q.pack()
	if err != nil {
		return action.Permanent(err)
	}
	out, err := h.Conn().Run(ctx, remote.Command{Args: Within(namespace, "timeout", deadline.Seconds(ctx, 2*time.Second), "bash", "-c", exchangeScript, "bash", server.String()), Stdin: bytes.NewReader(query)})
	if err != nil {
		return err
	}
	if out.ExitCode != 0 {
		reason, _, _ := strings.Cut(string(out.Stderr), "\n")
		return errors.New(strings.TrimSuffix("no answer: "+strings.TrimPrefix(reason, "bash: "), ": "))
	}
	return q.check(out.Stdout)
}

// pack returns the query as TCP carries it, after its length.
func (q question) pack() ([]byte, error) {
	name, err := dnsmessage.NewName(q.name)
	if err != nil {
		return nil, err
	}
	kind := dnsmessage.TypeA
	if q.want.Is6() {
		kind = dnsmessage.TypeAAAA
	}
	m := dnsmessage.Message{
		Header:    dnsmessage.Header{RecursionDesired: true},
		Questions: []dnsmessage.Question{{Name: name, Type: kind, Class: dnsmessage.ClassINET}},
	}
	packed, err := m.Pack()
	return append(binary.BigEndian.AppendUint16(nil, uint16(len(packed))), packed...), err
}

func (q question) check(reply []byte) error {
	var m dnsmessage.Message
	if err := m.Unpack(reply); err != nil {
		return fmt.Errorf("the answer is not DNS: %w", err)
	}
	var got []netip.Addr
	for _, answer := range m.Answers {
		switch body := answer.Body.(type) {
		case *dnsmessage.AResource:
			got = append(got, netip.AddrFrom4(body.A))
		case *dnsmessage.AAAAResource:
			got = append(got, netip.AddrFrom16(body.AAAA))
		}
	}
	switch {
	case got == nil:
		return fmt.Errorf("the answer has no address (%s)", strings.TrimPrefix(m.RCode.String(), "RCode"))
	case !slices.Contains(got, q.want):
		return fmt.Errorf("the answer is %s, not %s", list(got), q.want)
	}
	return nil
}

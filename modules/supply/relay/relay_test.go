package relay

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/secret"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/fleet"
	"github.com/kubekeel/kubekeel/test/sshd"
)

func TestNoHostServesMany(t *testing.T) {
	hosts := make([]*runtime.Host, 1000)
	for i := range hosts {
		hosts[i] = &runtime.Host{}
	}
	// The first two are of an architecture that the artifact has no registry for.
	r := New(hosts, func(h *runtime.Host) (Blob, bool) { return Blob{}, h != hosts[0] && h != hosts[1] })
	load := map[*server]int{}
	for _, h := range hosts {
		load[r.serverOf[h]]++
	}
	for _, s := range r.servers {
		load[s.parent]++
	}
	expect.Equal(t, len(r.servers), 63)
	expect.Equal(t, r.servers[0].host, hosts[2])
	expect.Equal(t, load[nil], 1)
	for _, n := range load {
		expect.Equal(t, n <= hostsPerServer+serversPerServer, true)
	}
}

// counted returns a blob, and how often the workstation has read it.
func counted(content []byte) (Blob, *atomic.Int32) {
	var reads atomic.Int32
	return Blob{SHA256: fmt.Sprintf("%x", sha256.Sum256(content)), Size: int64(len(content)), Open: func() (io.ReadCloser, error) {
		reads.Add(1)
		return io.NopCloser(bytes.NewReader(content)), nil
	}}, &reads
}

// The hosts share this machine's network, so each has a loopback address of its own.
func TestASecondServerIsFilledByTheFirst(t *testing.T) {
	text, err := os.ReadFile("/usr/bin/docker-registry")
	expect.NoError(t, err)
	program, programReads := counted(text)
	f := fleet.Start(t, 3, sshd.Options{User: "ops"})
	hosts := f.Runtime().Hosts()
	for i, h := range hosts {
		h.InternalAddress = netip.AddrFrom4([4]byte{127, 0, 77, byte(i + 1)})
		expect.NoError(t, h.Connect(t.Context()))
	}
	password := secret.New("of this run")
	first, second := newServer(hosts[0], program, password), newServer(hosts[1], program, password)
	second.parent = first
	r := &Relay{servers: []*server{first, second}, serverOf: map[*runtime.Host]*server{hosts[0]: first, hosts[1]: second, hosts[2]: second}}
	defer r.Close()

	content := strings.Repeat("a program ", 100000)
	blob, reads := counted([]byte(content))
	var g errgroup.Group
	for _, h := range hosts {
		g.Go(func() error { return r.Fetch(t.Context(), h, blob, "/srv/got") })
	}
	expect.NoError(t, g.Wait())
	expect.Equal(t, f.Read("/srv/got"), content+"|"+content+"|"+content)
	expect.Equal(t, reads.Load()+programReads.Load(), 2)

	t.Log("a host refuses what has changed on its server, and then goes without that server")
	f.Servers[1].Sh("printf X | dd conv=notrunc status=none of=$(find /var/lib/.kubekeel-relay.tmp -path '*/" + blob.SHA256 + "/data')")
	expect.Equal(t, errors.Is(r.Fetch(t.Context(), hosts[2], blob, "/srv/got"), errors.ErrUnsupported), true)
	expect.NoError(t, r.Fetch(t.Context(), hosts[0], blob, "/srv/got"))

	r.Close()
	for i, s := range f.Servers {
		expect.Equal(t, s.Sh("find /var/lib /usr/local/bin /run -name '*kubekeel-relay*'"), "")
		expect.Equal(t, f.Runs(i, "/usr/local/bin/.kubekeel-relay.tmp serve config.yaml"), false)
	}
}

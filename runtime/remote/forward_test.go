package remote_test

import (
	"bufio"
	"testing"

	"github.com/kubekeel/kubekeel/test/sshd"
)

func TestDialContext(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{Config: []string{"LogLevel DEBUG1"}})
	c := dial(t, s.Target())
	conn, err := c.DialContext(t.Context(), "tcp", s.Addr())
	must(t, err)
	defer conn.Close()
	greeting, err := bufio.NewReader(conn).ReadString('_')
	must(t, err)
	equal(t, greeting, "SSH-2.0-OpenSSH_")
	logged(t, s, "server_request_direct_tcpip", 1)

	closed := sshd.Start(t, sshd.Options{Config: []string{"AllowTcpForwarding no"}})
	c = dial(t, closed.Target())
	_, err = c.DialContext(t.Context(), "tcp", s.Addr())
	fails(t, err, "prohibited")
	equal(t, sh(t, c, "echo well"), "well\n")
}

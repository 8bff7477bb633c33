package mirror

import (
	"io"
	"net"
	"os"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/kubekeel/kubekeel/test/expect"
)

// Enter makes the mirror answer at the same addresses on the loopback of a
// network namespace, such as /run/netns/NAME. It needs root.
func (m *Mirror) Enter(t testing.TB, namespace string) {
	t.Helper()
	for _, address := range []string{strings.TrimPrefix(m.URL, "https://"), m.Registry.Host} {
		l, err := listenIn(namespace, address)
		expect.NoError(t, err)
		t.Cleanup(func() { _ = l.Close() })
		go func() {
			for inside, err := l.Accept(); err == nil; inside, err = l.Accept() {
				go relay(inside, address)
			}
		}()
	}
}

func listenIn(namespace, address string) (l net.Listener, err error) {
	f, err := os.Open(namespace)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		// Never unlocked, so the thread ends with this goroutine.
		runtime.LockOSThread()
		if err = unix.Setns(int(f.Fd()), unix.CLONE_NEWNET); err == nil {
			l, err = net.Listen("tcp", address)
		}
	}()
	<-done
	return l, err
}

func relay(inside net.Conn, address string) {
	defer inside.Close()
	outside, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(outside, inside)
		_ = outside.Close()
	}()
	_, _ = io.Copy(inside, outside)
}

package harness

import (
	"cmp"
	"context"
	"io"
	"net"
	"os"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// inLab opens a socket on the workstation's side of the lab's network.
func inLab[T any](open func() (T, error)) (socket T, err error) {
	f, err := os.Open("/run/netns/kklab-" + cmp.Or(os.Getenv("KK_LAB"), "e2e"))
	if err != nil {
		return socket, err
	}
	defer f.Close()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	own, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return socket, err
	}
	defer own.Close()
	if err := unix.Setns(int(f.Fd()), unix.CLONE_NEWNET); err != nil {
		return socket, err
	}
	socket, err = open()
	// lab down ends every process that it finds inside.
	if err := unix.Setns(int(own.Fd()), unix.CLONE_NEWNET); err != nil {
		panic(err)
	}
	return socket, err
}

// Dial connects to an address in the lab, as the workstation.
func Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return inLab(func() (net.Conn, error) {
		return (&net.Dialer{Timeout: time.Second}).DialContext(ctx, network, address)
	})
}

// Forward listens on the workstation's side of the lab, and joins each connection to one from dial.
func Forward(t testing.TB, address string, dial func() (net.Conn, error)) {
	t.Helper()
	l, err := inLab(func() (net.Listener, error) { return net.Listen("tcp", address) })
	must(t, "", err)
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for inside, err := l.Accept(); err == nil; inside, err = l.Accept() {
			go relay(inside, dial)
		}
	}()
}

func relay(inside net.Conn, dial func() (net.Conn, error)) {
	defer inside.Close()
	outside, err := dial()
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(outside, inside)
		_ = outside.Close()
	}()
	_, _ = io.Copy(inside, outside)
}

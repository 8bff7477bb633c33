// Package sshd starts real OpenSSH servers on loopback for tests and benchmarks.
//
// Each runs in its own mount, PID and UTS namespaces. Its /etc and /usr/local
// are private copies; /var, /run, /root, /home, /tmp, /opt, /srv and /dev/shm
// start empty; the rest of the root file system is read-only. The network and
// the kernel are this machine's. It needs root, and fails the test without.
package sshd

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/runtime/secret"
)

//go:embed boot.sh
var bootScript string

const searchPath = "PATH=/usr/sbin:/usr/bin:/sbin:/bin"

// Sudo says how a user other than root may use sudo.
type Sudo int

// The ways to sudo.
const (
	SudoNoPassword Sudo = iota
	SudoPassword
	NoSudo
)

// Options describe a server. The zero value lets root in with a key.
type Options struct {
	User     string // created unless it is root, the default
	Password string // of User
	Sudo     Sudo
	Shell    string // the login shell; default /bin/sh
	Hostname string // default "sshd"
	Address  string // default 127.0.0.1
	NoSFTP   bool

	Config []string          // lines of sshd_config; they win over the defaults
	Files  map[string]string // by name, copied to /mnt/sshd on the host with mode 0600
	Setup  string            // a script that runs on the host as root before sshd starts
}

// Server is a running sshd. It stops at the end of the test.
type Server struct {
	Address string
	Port    int
	User    string
	KeyPath string // a private key that User may log in with
	HostKey string // the fingerprint of the Ed25519 host key

	t       testing.TB
	options Options
	dir     string
	log     *logBuffer
	cmd     *exec.Cmd
	exited  chan struct{}
}

// Start starts a server and returns when it listens.
func Start(t testing.TB, o Options) *Server {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Fatal("sshd: these tests need root, to give each server private namespaces")
	}
	s := &Server{Address: cmp.Or(o.Address, "127.0.0.1"), User: cmp.Or(o.User, "root"), t: t, options: o, dir: t.TempDir()}
	s.KeyPath = filepath.Join(s.dir, "id")
	writeKey(t, s.KeyPath)
	t.Cleanup(func() {
		s.Stop()
		if t.Failed() {
			t.Logf("sshd on port %d logged:\n%s", s.Port, s.Log())
		}
	})
	// Another process may take the port between its choice and its use.
	for range 5 {
		s.Port = freePort(t, s.Address)
		if s.boot() {
			return s
		}
		if !strings.Contains(s.Log(), "Address already in use") {
			break
		}
	}
	t.Fatal("sshd did not start")
	return nil
}

// Reimage starts the server afresh on its port, with clean files and a new host key.
func (s *Server) Reimage() {
	s.t.Helper()
	s.Stop()
	if !s.boot() {
		s.t.Fatal("sshd did not start again")
	}
}

// Stop kills every process of the host at once.
func (s *Server) Stop() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill() // it may have ended already
		<-s.exited
	}
}

// Addr returns the address and port to dial.
func (s *Server) Addr() string { return net.JoinHostPort(s.Address, strconv.Itoa(s.Port)) }

// Target returns the way to log in with the key and to sudo. The host key is
// pinned, so no known_hosts file is needed.
func (s *Server) Target() remote.Target {
	return remote.Target{
		Name: cmp.Or(s.options.Hostname, "sshd"), Address: s.Address, Port: s.Port, User: s.User,
		PrivateKeyPath: s.KeyPath, SudoPassword: secret.New(s.options.Password), HostKey: s.HostKey,
	}
}

// Path returns where this process finds the host's file at path.
func (s *Server) Path(path string) string {
	return fmt.Sprintf("/proc/%d/root%s", s.cmd.Process.Pid, path)
}

// Command returns a command that runs on the host as root, without SSH.
func (s *Server) Command(args ...string) *exec.Cmd {
	cmd := exec.Command("nsenter", append([]string{"-t", strconv.Itoa(s.cmd.Process.Pid), "-m", "-p", "-u", "--"}, args...)...)
	cmd.Env = []string{searchPath, "HOME=/root"}
	return cmd
}

// Sh runs script on the host as root, without SSH, and returns its output
// without the last newline. It fails the test if the script fails.
func (s *Server) Sh(script string) string {
	s.t.Helper()
	out, err := s.Command("sh", "-ec", script).CombinedOutput()
	if err != nil {
		s.t.Fatalf("sshd: %s: %v\n%s", script, err, out)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// Log returns what sshd has logged.
func (s *Server) Log() string { return s.log.String() }

func (s *Server) boot() bool {
	s.t.Helper()
	s.HostKey = writeKey(s.t, filepath.Join(s.dir, "host_key"))
	files := map[string]string{"sshd_config": s.config(), "setup.sh": s.setup()}
	maps.Copy(files, s.options.Files)
	for name, text := range files {
		must(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
	}
	s.log = &logBuffer{outcome: make(chan bool, 1)}
	cmd := exec.Command("sh", "-c", bootScript)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, []string{searchPath}, s.log, s.log
	// Go makes the mounts private when it unshares them.
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS, Unshareflags: syscall.CLONE_NEWNS, Setsid: true}
	_, err := cmd.StdinPipe() // closes if the test process dies, which ends the host
	must(s.t, err)
	must(s.t, cmd.Start())
	exited := make(chan struct{})
	s.cmd, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // it ends by being killed
		close(exited)
	}()
	select {
	case up := <-s.log.outcome:
		if up {
			return true
		}
	case <-exited:
	case <-time.After(time.Minute):
	}
	s.Stop()
	return false
}

func (s *Server) config() string {
	lines := append(slices.Clone(s.options.Config),
		"ListenAddress "+s.Addr(),
		"HostKey /mnt/sshd/host_key",
		"AuthorizedKeysFile /etc/ssh/authorized_keys",
		"PermitRootLogin yes",
		"UsePAM yes",
		"KbdInteractiveAuthentication no",
		"StrictModes no",
		"PidFile none",
	)
	if !s.options.NoSFTP {
		lines = append(lines, "Subsystem sftp /usr/lib/openssh/sftp-server")
	}
	return strings.Join(lines, "\n") + "\n"
}

func (s *Server) setup() string {
	o, shell := s.options, cmp.Or(s.options.Shell, "/bin/sh")
	lines := []string{
		"echo " + remote.Quote(cmp.Or(o.Hostname, "sshd")) + " >/proc/sys/kernel/hostname",
		"install -m 644 /mnt/sshd/id.pub /etc/ssh/authorized_keys",
	}
	if s.User == "root" {
		lines = append(lines, remote.Quote("sed", "-i", `/^root:/s|[^:]*$|`+shell+"|", "/etc/passwd"))
	} else {
		lines = append(lines, remote.Quote("useradd", "-l", "-m", "-k", "/dev/null", "-U", "-s", shell, s.User))
		if rule, ok := map[Sudo]string{SudoNoPassword: "NOPASSWD: ALL", SudoPassword: "ALL"}[o.Sudo]; ok {
			lines = append(lines, remote.Quote("echo", s.User+" ALL=(ALL) "+rule)+" >>/etc/sudoers")
		}
	}
	if o.Password != "" {
		lines = append(lines, remote.Quote("printf", `%s\n`, s.User+":"+o.Password)+" | chpasswd -c SHA512")
	}
	return strings.Join(append(lines, o.Setup), "\n") + "\n"
}

func freePort(t testing.TB, address string) int {
	t.Helper()
	l, err := net.Listen("tcp", net.JoinHostPort(address, "0"))
	must(t, err)
	defer l.Close()
	return l.Addr().(*net.TCPAddr).Port
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("sshd: %v", err)
	}
}

// A logBuffer keeps sshd's log and tells whether it came up.
type logBuffer struct {
	outcome chan bool

	mu   sync.Mutex
	text bytes.Buffer
	told bool
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text.Write(p)
	if !l.told {
		up := bytes.Contains(l.text.Bytes(), []byte("Server listening"))
		if l.told = up || bytes.Contains(l.text.Bytes(), []byte("sshd has ended")); l.told {
			l.outcome <- up
		}
	}
	return len(p), nil
}

func (l *logBuffer) String() string {
	if l == nil {
		return ""
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

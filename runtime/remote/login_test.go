package remote_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/runtime/secret"
	"github.com/kubekeel/kubekeel/test/sshd"
)

func command(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command(args[0], args[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v: %s", args, err, out)
	}
	return string(out)
}

// keygen makes a key, by default Ed25519 without a passphrase, and returns its path.
func keygen(t *testing.T, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "key")
	command(t, append([]string{"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-a", "1", "-f", path}, flags...)...)
	return path
}

func authorize(t *testing.T, s *sshd.Server, key string) {
	t.Helper()
	path := s.Path("/etc/ssh/authorized_keys")
	must(t, os.WriteFile(path, []byte(read(t, path)+read(t, key+".pub")), 0o644))
}

func withKey(s *sshd.Server, path string) remote.Target {
	target := s.Target()
	target.PrivateKeyPath = path
	return target
}

func withPassword(s *sshd.Server, password string) remote.Target {
	target := withKey(s, "")
	target.Password, target.SudoPassword = secret.New(password), secret.Value{}
	return target
}

// startAgent starts an ssh-agent that holds keys, and returns its socket.
func startAgent(t *testing.T, keys ...string) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "agent") // the name of t.TempDir can be too long for a socket
	must(t, err)
	socket := filepath.Join(dir, "socket")
	agent := exec.Command("ssh-agent", "-D", "-a", socket)
	stdout, err := agent.StdoutPipe()
	must(t, err)
	must(t, agent.Start())
	t.Cleanup(func() {
		_ = agent.Process.Kill()
		_ = agent.Wait()
		os.RemoveAll(dir)
	})
	_, err = io.ReadFull(stdout, make([]byte, 1)) // it prints once it listens
	must(t, err)
	command(t, append([]string{"env", "SSH_AUTH_SOCK=" + socket, "ssh-add"}, keys...)...)
	return socket
}

func TestKeyTypes(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	for _, flags := range []string{
		"-t ed25519", "-t ecdsa -b 256", "-t ecdsa -b 384", "-t ecdsa -b 521", "-t ecdsa -m PEM", "-t ecdsa -m PKCS8",
		"-t rsa -b 2048", "-t rsa -b 2048 -m PEM", "-t ed25519 -N phrase", "-t rsa -b 2048 -m PEM -N phrase",
	} {
		t.Run(flags, func(t *testing.T) {
			key := keygen(t, strings.Fields(flags)...)
			authorize(t, s, key)
			must(t, os.Remove(key+".pub"))
			target := withKey(s, key)
			target.Passphrase = secret.New("phrase")
			dial(t, target)
		})
	}
}

func TestKeySources(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	text := withKey(s, "")
	text.PrivateKey = secret.New(read(t, s.KeyPath))
	dial(t, text)

	home := remote.Options{Home: t.TempDir()}
	refused(t, home, withKey(s, ""), "there is no password, key or agent")
	refused(t, home, withKey(s, "~/absent"), "absent", "no such file")
	refused(t, home, withKey(s, s.KeyPath+".pub"), "cannot use the key")
	stranger := keygen(t)
	refused(t, home, withKey(s, stranger), "root@"+s.Addr(), "tried "+stranger)

	write(t, home.Home+"/.ssh/id_ecdsa", read(t, s.KeyPath))
	dialWith(t, home, withKey(s, ""))
	dialWith(t, home, withKey(s, "~/.ssh/id_ecdsa"))
}

func TestEncryptedKey(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	key := keygen(t)
	agent := startAgent(t, key)
	command(t, "ssh-keygen", "-p", "-a", "1", "-N", "open sesame", "-f", key)
	authorize(t, s, key)
	target := withKey(s, key)

	refused(t, remote.Options{}, target, key, "set passphrase, or add it to ssh-agent")
	wrong := target
	wrong.Passphrase = secret.New("open barley")
	refused(t, remote.Options{}, wrong, key, "the passphrase is wrong")

	var asked atomic.Int32
	ask := func(path string) (secret.Value, error) {
		asked.Add(1)
		return secret.New(map[string]string{key: "open sesame"}[path]), nil
	}
	dialWith(t, remote.Options{AskPassphrase: ask, AgentSocket: agent}, target)
	equal(t, asked.Load(), 0)
	dialAll(t, dialer(t, remote.Options{AskPassphrase: ask}), target, target, target)
	equal(t, asked.Load(), 1)
}

func TestEncryptedPKCS8KeyNamesTheConversion(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	key := keygen(t, "-t", "ecdsa", "-m", "PKCS8", "-N", "phrase")
	authorize(t, s, key)
	target := withKey(s, key)
	target.Passphrase = secret.New("phrase")
	refused(t, remote.Options{}, target, "ssh-keygen -p")
	command(t, "ssh-keygen", "-p", "-a", "1", "-P", "phrase", "-N", "phrase", "-f", key)
	dial(t, target)
}

// dialAll dials at once.
func dialAll(t *testing.T, d *remote.Dialer, targets ...remote.Target) []*remote.Conn {
	t.Helper()
	conns, errs := make([]*remote.Conn, len(targets)), make([]error, len(targets))
	var all sync.WaitGroup
	for i, target := range targets {
		all.Go(func() { conns[i], errs[i] = d.Dial(t.Context(), target) })
	}
	all.Wait()
	for _, err := range errs {
		must(t, err)
	}
	return conns
}

func TestUserCertificate(t *testing.T) {
	t.Parallel()
	ca := keygen(t)
	s := sshd.Start(t, sshd.Options{Config: []string{"TrustedUserCAKeys /mnt/sshd/ca"}, Files: map[string]string{"ca": read(t, ca+".pub")}})
	for _, key := range []string{keygen(t), keygen(t, "-t", "rsa", "-b", "2048")} {
		refused(t, remote.Options{}, withKey(s, key), "authentication failed")
		command(t, "ssh-keygen", "-s", ca, "-I", "test", "-n", "root", key+".pub")
		dial(t, withKey(s, key))
		dialWith(t, remote.Options{AgentSocket: startAgent(t, key)}, withKey(s, ""))

		home := t.TempDir()
		must(t, os.Rename(key+"-cert.pub", home+"/cert"))
		write(t, home+"/.ssh/config", "CertificateFile ~/cert")
		dialWith(t, remote.Options{Home: home}, withKey(s, key))
	}
}

func TestAgent(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	key := keygen(t, "-t", "rsa", "-b", "2048")
	authorize(t, s, key)
	o := remote.Options{AgentSocket: startAgent(t, key)}
	for _, path := range []string{"", "~/.ssh/id_rsa", key + ".pub"} {
		dialWith(t, o, withKey(s, path))
	}

	o.AgentSocket = t.TempDir() + "/gone"
	dialWith(t, o, s.Target())
	refused(t, o, withKey(s, ""), "not the agent")
}

func TestAgentWithManyKeys(t *testing.T) {
	t.Parallel()
	var keys []string
	for range 13 {
		keys = append(keys, keygen(t))
	}
	o := remote.Options{AgentSocket: startAgent(t, keys...)}
	for _, tries := range []int{6, 2} {
		s := sshd.Start(t, sshd.Options{Password: "pw", Config: []string{fmt.Sprint("MaxAuthTries ", tries)}})
		refused(t, o, withKey(s, ""), "the agent (keys: 13)")
		dialWith(t, o, withPassword(s, "pw"))
		authorize(t, s, keys[12])
		dialWith(t, o, withKey(s, ""))
	}
}

func TestSixKeysTakeOneConnection(t *testing.T) {
	t.Parallel()
	var keys []string
	for range 6 {
		keys = append(keys, keygen(t))
	}
	s := sshd.Start(t, sshd.Options{})
	authorize(t, s, keys[5])
	relay := s.Relay(0)
	target := relay.Target()
	target.PrivateKeyPath = ""
	dialWith(t, remote.Options{AgentSocket: startAgent(t, keys...)}, target)
	equal(t, relay.Connections(), 1)
}

func TestMoreKeysFailOnlyOnce(t *testing.T) {
	t.Parallel()
	var keys []string
	for range 9 {
		keys = append(keys, keygen(t))
	}
	s := sshd.Start(t, sshd.Options{})
	authorize(t, s, keys[8])
	relay := s.Relay(0)
	target := relay.Target()
	target.PrivateKeyPath = ""
	o := remote.Options{AgentSocket: startAgent(t, keys...), KnownHosts: t.TempDir() + "/known_hosts"}
	for range 6 {
		dialWith(t, o, target)
	}
	equal(t, relay.Connections(), 6+1)
}

func TestAnExpiredCertificateIsNamed(t *testing.T) {
	t.Parallel()
	ca, key := keygen(t), keygen(t)
	s := sshd.Start(t, sshd.Options{Config: []string{"TrustedUserCAKeys /mnt/sshd/ca"}, Files: map[string]string{"ca": read(t, ca+".pub")}})
	command(t, "ssh-keygen", "-s", ca, "-I", "monday", "-n", "root", "-V", "-2d:-1d", key+".pub")
	refused(t, remote.Options{}, withKey(s, key), `the certificate "monday" (it expired at`)
}

func TestHardenedKeyExchanges(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"diffie-hellman-group16-sha512", "diffie-hellman-group-exchange-sha256"} {
		dial(t, sshd.Start(t, sshd.Options{Config: []string{"KexAlgorithms " + name}}).Target())
	}
}

func TestAnIdleBashKeepsTheLock(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{Config: []string{"SetEnv TMOUT=1"}, Setup: `mount --bind /bin/bash "$(readlink -f /bin/sh)"`})
	c := dial(t, s.Target())
	must(t, c.Lock(t.Context(), "the first"))
	s.Sh("sleep 3")
	fails(t, dial(t, s.Target()).Lock(t.Context(), "the second"), "the first")
}

// countTries makes PAM note in /tmp/tries each time that service checks a password.
func countTries(service string) string {
	return `printf '#!/bin/sh\necho try >>/tmp/tries\n' >/etc/note; chmod +x /etc/note; : >/tmp/tries; chmod 666 /tmp/tries
		sed -i '1a auth optional pam_exec.so expose_authtok /etc/note' /etc/pam.d/` + service
}

func TestPasswords(t *testing.T) {
	t.Parallel()
	for name, config := range map[string][]string{
		"password":             nil,
		"keyboard-interactive": {"KbdInteractiveAuthentication yes", "PasswordAuthentication no"},
		"both":                 {"KbdInteractiveAuthentication yes", "LogLevel VERBOSE"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := sshd.Start(t, sshd.Options{User: "ops", Password: oddPassword, Sudo: sshd.SudoPassword, Config: config, Setup: countTries("sshd")})
			refused(t, remote.Options{}, withPassword(s, "wrong"), "tried the password")
			equal(t, read(t, s.Path("/tmp/tries")), "try\n")
			// A login that starts and is given up would count against the account too.
			logged(t, s, "authenticating user ops", 1)
			if name == "both" {
				logged(t, s, "keyboard-interactive", 0)
			}
			dial(t, withPassword(s, oddPassword))

			// A wrong password does not keep out a key that works.
			home := t.TempDir()
			write(t, home+"/.ssh/id_ed25519", read(t, s.KeyPath))
			target := withPassword(s, "wrong")
			target.SudoPassword = secret.New(oddPassword)
			dialWith(t, remote.Options{Home: home}, target)
		})
	}
}

func TestHostThatTakesNoPassword(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{Password: "pw", Config: []string{"PasswordAuthentication no"}})
	refused(t, remote.Options{}, withPassword(s, "pw"), "the host takes none")
}

func TestKeyAndPasswordBothRequired(t *testing.T) {
	t.Parallel()
	key := keygen(t, "-N", "phrase")
	o := remote.Options{AskPassphrase: func(string) (secret.Value, error) { return secret.New("phrase"), nil }}
	for _, methods := range []string{"publickey,password", "password,publickey", "publickey,keyboard-interactive"} {
		s := sshd.Start(t, sshd.Options{Password: "pw", Config: []string{"KbdInteractiveAuthentication yes", "AuthenticationMethods " + methods}})
		authorize(t, s, key)
		refused(t, o, s.Target(), "authentication failed")
		target := withPassword(s, "pw")
		for _, target.PrivateKeyPath = range []string{s.KeyPath, key} {
			dialWith(t, o, target)
		}
	}
}

func TestLowMaxStartups(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{Config: []string{"MaxStartups 1"}})
	// This connection takes the only place until sshd has turned kk away.
	idle, err := net.Dial("tcp", s.Addr())
	must(t, err)
	go func() {
		defer idle.Close()
		for !strings.Contains(strings.ToLower(s.Log()), " maxstartups") && t.Context().Err() == nil {
			pause()
		}
	}()
	target := s.Target()
	target.Timeout = patience
	dialAll(t, dialer(t, remote.Options{}), target, target, target, target, target, target)
	logged(t, s, "Accepted publickey", 6)
}

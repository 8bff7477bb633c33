package remote_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/test/sshd"
)

// workstation returns options with a home and a work directory of their own.
func workstation(t *testing.T) remote.Options {
	return remote.Options{Home: t.TempDir(), KnownHosts: t.TempDir() + "/work/known_hosts"}
}

func unpinned(s *sshd.Server, policy remote.HostKeyPolicy) remote.Target {
	target := s.Target()
	target.HostKey, target.HostKeyPolicy = "", policy
	return target
}

func knownLine(s *sshd.Server, publicKey string) string {
	return fmt.Sprintf("[%s]:%d %s\n", s.Address, s.Port, strings.Join(strings.Fields(publicKey)[:2], " "))
}

func hostKey(s *sshd.Server) string { return s.Sh("cat /mnt/sshd/host_key.pub") }

func fingerprint(t *testing.T, key string) string {
	return strings.Fields(command(t, "ssh-keygen", "-lf", key+".pub"))[1]
}

func TestAcceptNewThenChangedThenForgotten(t *testing.T) {
	t.Parallel()
	s, o := sshd.Start(t, sshd.Options{Password: "pw", Hostname: "node1"}), workstation(t)
	target := withPassword(s, "pw")
	target.HostKey = ""
	dialAll(t, dialer(t, o), target, target)
	dialWith(t, o, target)
	equal(t, read(t, o.KnownHosts), knownLine(s, hostKey(s)))
	equal(t, exists(o.Home+"/.ssh"), false)

	old := s.HostKey
	s.Reimage()
	refused(t, o, target, old, s.HostKey, o.KnownHosts+":1", "kk hosts forget node1")
	logged(t, s, "[preauth]", 1)
	equal(t, strings.Contains(s.Log(), "password"), false)

	other := "other.example " + hostKey(s) + "\n"
	write(t, o.KnownHosts, other+read(t, o.KnownHosts))
	must(t, dialer(t, o).Forget(target))
	dialWith(t, o, target)
	equal(t, strings.HasPrefix(read(t, o.KnownHosts), other), true)
	s.Reimage()
	refused(t, o, target, "has changed")
}

func TestReconnectChecksTheHostKey(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	c := dial(t, unpinned(s, ""))
	wait := background(t, c, ": >/tmp/started; sleep 9001")
	awaitStart(t, s)
	s.Reimage()
	is(t, wait(), remote.ErrLost)
	fails(t, background(t, c, "true")(), "has changed")
}

func TestStrictWithHashedKnownHosts(t *testing.T) {
	t.Parallel()
	s, o := sshd.Start(t, sshd.Options{}), workstation(t)
	target, users := unpinned(s, remote.Strict), o.Home+"/.ssh/known_hosts"
	refused(t, o, target, s.HostKey, "strict")
	equal(t, exists(o.KnownHosts), false)

	write(t, users, knownLine(s, hostKey(s)))
	command(t, "ssh-keygen", "-H", "-f", users)
	hashed := read(t, users)
	equal(t, strings.Contains(hashed, s.Address), false)
	// As in ssh, lines that make no sense spoil nothing.
	hashed = "rubbish\n|1|bad|hash " + hostKey(s) + "\n" + hashed
	write(t, users, hashed)
	dialWith(t, o, target)

	s.Reimage()
	target.HostKeyPolicy = remote.AcceptNew
	refused(t, o, target, users+":3", "kk hosts forget")
	must(t, dialer(t, o).Forget(target))
	dialWith(t, o, target)
	equal(t, read(t, users), hashed)
}

func TestHostWithKeysOfSeveralTypes(t *testing.T) {
	t.Parallel()
	ecdsa, rsa := keygen(t, "-t", "ecdsa", "-b", "384"), keygen(t, "-t", "rsa", "-b", "2048")
	s := sshd.Start(t, sshd.Options{
		Config: []string{"HostKey /mnt/sshd/ecdsa", "HostKey /mnt/sshd/rsa"},
		Files:  map[string]string{"ecdsa": read(t, ecdsa), "rsa": read(t, rsa)},
	})
	pinned := s.Target()
	for _, key := range []string{ecdsa, rsa} {
		o := workstation(t)
		write(t, o.Home+"/.ssh/known_hosts", knownLine(s, read(t, key+".pub")))
		dialWith(t, o, unpinned(s, remote.Strict))
		for _, pinned.HostKey = range []string{fingerprint(t, key), read(t, key+".pub")} {
			dial(t, pinned)
		}
	}
	pinned.HostKey = fingerprint(t, keygen(t))
	refused(t, remote.Options{}, pinned, pinned.HostKey, s.HostKey, fingerprint(t, ecdsa), fingerprint(t, rsa))
	pinned.HostKey = "MD5:aa"
	refused(t, remote.Options{}, pinned, "neither a fingerprint nor a public key")
}

func TestCertAuthority(t *testing.T) {
	t.Parallel()
	ca := keygen(t)
	for name, test := range map[string]struct{ flags, refusal string }{
		"valid":        {"-n 127.0.0.1", ""},
		"another name": {"-n other.example", "not valid"},
		"expired":      {"-n 127.0.0.1 -V 20200101:20200102", "expired"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			key := keygen(t, "-t", "ecdsa")
			command(t, append(append([]string{"ssh-keygen", "-s", ca, "-h", "-I", "host"}, strings.Fields(test.flags)...), key+".pub")...)
			s, o := sshd.Start(t, sshd.Options{
				Config: []string{"HostKey /mnt/sshd/signed", "HostCertificate /mnt/sshd/cert"},
				Files:  map[string]string{"signed": read(t, key), "cert": read(t, key+"-cert.pub")},
			}), workstation(t)
			users := o.Home + "/.ssh/known_hosts"
			for _, pattern := range []string{fmt.Sprintf("[127.0.0.*]:%d", s.Port), "*"} {
				write(t, users, "@cert-authority "+pattern+" "+read(t, ca+".pub"))
				if test.refusal != "" {
					refused(t, o, unpinned(s, remote.AcceptNew), test.refusal)
					continue
				}
				dialWith(t, o, unpinned(s, remote.Strict))
				for _, revoked := range []string{key, ca} {
					write(t, users, "@cert-authority "+pattern+" "+read(t, ca+".pub")+"@revoked * "+read(t, revoked+".pub"))
					refused(t, o, unpinned(s, remote.AcceptNew), "revoked")
				}
			}
			equal(t, exists(o.KnownHosts), false)
		})
	}
}

func TestAuthorityIsNoMismatchForAHostWithoutCertificate(t *testing.T) {
	t.Parallel()
	s, o := sshd.Start(t, sshd.Options{}), workstation(t)
	write(t, o.Home+"/.ssh/known_hosts", "@cert-authority "+knownLine(s, read(t, keygen(t)+".pub")))
	dialWith(t, o, unpinned(s, remote.AcceptNew))
}

func TestPolicyOffWarnsOnce(t *testing.T) {
	t.Parallel()
	s, o := sshd.Start(t, sshd.Options{}), workstation(t)
	write(t, o.Home+"/.ssh/known_hosts", knownLine(s, read(t, keygen(t)+".pub")))
	var warnings []string
	o.Warn = func(message string) { warnings = append(warnings, message) }
	dialAll(t, dialer(t, o), unpinned(s, remote.Off), unpinned(s, remote.Off))
	equal(t, len(warnings), 1)
	equal(t, strings.Contains(warnings[0], "not checked"), true)
	refused(t, o, unpinned(s, "maybe"), "unknown host key policy")
}

func TestStoredKeySuitsSSH(t *testing.T) {
	t.Parallel()
	s, o := sshd.Start(t, sshd.Options{Address: "::1"}), workstation(t)
	dialWith(t, o, unpinned(s, remote.AcceptNew))
	dialWith(t, o, unpinned(s, remote.Strict))
	equal(t, command(t, "ssh", "-F", os.DevNull, "-o", "StrictHostKeyChecking=yes", "-o", "UserKnownHostsFile="+o.KnownHosts,
		"-o", "IdentityAgent=none", "-i", s.KeyPath, "-p", fmt.Sprint(s.Port), "root@::1", "echo", "in"), "in\n")
}

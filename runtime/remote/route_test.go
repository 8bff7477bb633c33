package remote_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/test/sshd"
)

func TestSSHConfig(t *testing.T) {
	t.Parallel()
	s, o := sshd.Start(t, sshd.Options{User: "ops"}), workstation(t)
	write(t, o.Home+"/my keys/ops@web1", read(t, s.KeyPath))
	write(t, o.Home+"/.ssh/conf.d/web", fmt.Sprintf("Host web? !web2\n\tPort=%d # not 22\n\tHostKeyAlias site\n", s.Port))
	write(t, o.Home+"/.ssh/hosts", "site "+hostKey(s))
	write(t, o.Home+"/.ssh/config", `
Include conf.d/*
Match exec "false"
  User nobody
Host db
  Include conf.d/db/*
Match originalhost db,web1
  hostname 127.0.0.1
Host *
  User ops
  Port 1
  IdentityFile ~/absent
  IdentityFile "~/my keys/%r@%n"
  UserKnownHostsFile ~/.ssh/absent ~/.ssh/hosts
  SomeNewOption yes
`)
	// This applies only to db, as its Include stands in that block.
	write(t, o.Home+"/.ssh/conf.d/db/all", "Host *\n User nobody\n")
	var warnings string
	o.Warn = func(message string) { warnings += message }

	target := remote.Target{Name: "web", Address: "web1", HostKeyPolicy: remote.Strict}
	c := dialWith(t, o, target)
	equal(t, c.User()+" "+c.Address(), "ops 127.0.0.1")
	equal(t, strings.Contains(warnings, "a Match block is ignored"), true)

	target.User = "root"
	refused(t, o, target, "root@"+s.Addr())
}

func TestMatchHostSeesTheRealName(t *testing.T) {
	t.Parallel()
	s, o := sshd.Start(t, sshd.Options{}), workstation(t)
	write(t, o.Home+"/.ssh/config", fmt.Sprintf("Host web1\n HostName 127.0.0.1\nMatch host 127.0.0.*\n Port %d\nHost *\n Port 1\n", s.Port))
	dialWith(t, o, remote.Target{Address: "web1", PrivateKeyPath: s.KeyPath})
}

func TestIdentityAgentAndIdentitiesOnly(t *testing.T) {
	t.Parallel()
	s, o := sshd.Start(t, sshd.Options{}), workstation(t)
	config := "IdentityAgent " + startAgent(t, s.KeyPath) + "\n"
	write(t, o.Home+"/.ssh/config", config)
	dialWith(t, o, withKey(s, ""))
	write(t, o.Home+"/.ssh/config", config+"IdentitiesOnly yes\n")
	refused(t, o, withKey(s, ""), "there is no password, key or agent")
}

func TestProxyCommand(t *testing.T) {
	t.Parallel()
	bastion, s, o := sshd.Start(t, sshd.Options{}), sshd.Start(t, sshd.Options{}), workstation(t)
	config := o.Home + "/.ssh/config"
	write(t, config, hostBlock("bastion", bastion)+" StrictHostKeyChecking no\n UserKnownHostsFile /dev/null\n IdentityAgent none\n"+
		hostBlock("web1", s)+" ProxyCommand ssh -F "+remote.Quote(config)+" -W %h:%p bastion\n"+
		hostBlock("broken", s)+" ProxyCommand sh -c 'echo no tunnel to %h >&2'\n")
	dialWith(t, o, remote.Target{Address: "web1"})
	logged(t, bastion, "Accepted publickey", 1)

	_, err := dialer(t, o).Dial(t.Context(), remote.Target{Address: "broken"})
	fails(t, err, "no tunnel to 127.0.0.1")
}

func TestChainOfJumpHostsIsShared(t *testing.T) {
	t.Parallel()
	verbose := []string{"LogLevel DEBUG1"}
	outer := sshd.Start(t, sshd.Options{User: "gate", Shell: "/usr/sbin/nologin", Config: verbose})
	inner := sshd.Start(t, sshd.Options{Address: "::1", Config: verbose})
	s, o := sshd.Start(t, sshd.Options{}), workstation(t)
	authorize(t, inner, s.KeyPath)
	chain := "gate@" + outer.Addr() + ",root@" + inner.Addr()
	write(t, o.Home+"/.ssh/config", hostBlock("outer", outer)+hostBlock("inner", inner)+" ProxyJump outer\n"+hostBlock("web1", s)+" ProxyJump inner\n")

	spelt := unpinned(s, "")
	spelt.Jump = "outer," + inner.Addr()
	named := remote.Target{Address: "web1"}
	for _, c := range dialAll(t, dialer(t, o), spelt, named, spelt, named) {
		equal(t, c.Jump(), chain)
		equal(t, sh(t, c, "echo in"), "in\n")
	}
	logged(t, outer, "Accepted publickey", 1)
	logged(t, outer, "server_request_direct_tcpip", 1)
	logged(t, inner, "Accepted publickey", 1)
	logged(t, inner, "server_request_direct_tcpip", 4)
	for _, host := range []*sshd.Server{outer, inner, s} {
		equal(t, strings.Count(read(t, o.KnownHosts), knownLine(host, hostKey(host))), 1)
	}
}

func TestLostJumpHostIsDialledAgainOnce(t *testing.T) {
	t.Parallel()
	bastion, s := sshd.Start(t, sshd.Options{}), sshd.Start(t, sshd.Options{})
	authorize(t, bastion, s.KeyPath)
	relay, target := bastion.Relay(0), s.Target()
	target.Jump = fmt.Sprint("127.0.0.1:", relay.Port)
	conns := dialAll(t, dialer(t, remote.Options{}), target, target)
	var waits []func() error
	for _, c := range conns {
		waits = append(waits, background(t, c, ": >/tmp/started; sleep 9001"))
		awaitStart(t, s)
	}
	relay.Cut()
	for i, c := range conns {
		is(t, waits[i](), remote.ErrLost)
		equal(t, sh(t, c, "echo back"), "back\n")
	}
	equal(t, relay.Connections(), 2)
}

func TestJumpHostThatDiesDuringADialIsDialledAgain(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	relay, target := s.Relay(0), s.Target()
	target.Jump = fmt.Sprint("127.0.0.1:", relay.Port)
	d := dialer(t, remote.Options{})
	dialAll(t, d, target)
	relay.Freeze()
	time.AfterFunc(200*time.Millisecond, relay.Cut)
	dialAll(t, d, target)
	equal(t, relay.Connections(), 2)
}

func TestJumpHostRefusals(t *testing.T) {
	t.Parallel()
	bastion := sshd.Start(t, sshd.Options{Password: "pw", Config: []string{"AllowTcpForwarding no"}, Setup: countTries("sshd")})
	target := withPassword(bastion, "wrong")
	target.Jump = bastion.Addr()
	d := dialer(t, remote.Options{})
	for range 3 {
		_, err := d.Dial(t.Context(), target)
		fails(t, err, "jump host root@"+bastion.Addr(), "authentication failed")
	}
	equal(t, read(t, bastion.Path("/tmp/tries")), "try\n")

	target = withPassword(bastion, "pw")
	target.Jump = bastion.Addr()
	refused(t, remote.Options{}, target, "refuses to forward", "AllowTcpForwarding")
	target.Jump = "other@" + bastion.Addr()
	refused(t, remote.Options{}, target, "there is no password")
	target.Jump = "127.0.0.1:port"
	refused(t, remote.Options{}, target, "bad jump host")

	o := workstation(t)
	write(t, o.Home+"/.ssh/config", "ProxyJump "+bastion.Addr())
	refused(t, o, bastion.Target(), "form a loop")
}

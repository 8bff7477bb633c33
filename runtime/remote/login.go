package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/kubekeel/kubekeel/internal/deadline"
)

const (
	// maxHandshakes stays below sshd's default MaxStartups of ten.
	maxHandshakes = 8
	// triesPerLogin is sshd's default. OpenSSH 10 holds each connection that uses them up against the workstation.
	triesPerLogin = 6
)

// AES-GCM comes first: with the CPU's help it is the fastest by far.
var ciphers = []string{
	ssh.CipherAES128GCM, ssh.CipherAES256GCM, ssh.CipherChaCha20Poly1305,
	ssh.CipherAES128CTR, ssh.CipherAES192CTR, ssh.CipherAES256CTR,
}

// The library leaves out by default the two that hardened servers may offer alone.
var keyExchanges = func() []string {
	var defaults ssh.Config
	defaults.SetDefaults()
	return append(defaults.KeyExchanges, ssh.KeyExchangeDH16SHA512, ssh.KeyExchangeDHGEXSHA256)
}()

var errPasswordSpent = errors.New("the password was already tried")

// A login may take several connections: sshd hangs up after a few wrong keys.
type login struct {
	hop
	open     opener
	gate     mutex
	verifier *verifier
	pace     *pace

	passwordSent  bool
	passwordRight bool // but the host wants a key as well
	// offered are the keys of the last connection, and denials the connections before it.
	offered []ssh.Signer
	denials int
}

// connect logs in to the last hop of r.
func (d *Dialer) connect(ctx context.Context, r route) (*client, error) {
	h := r.last()
	keys, err := await(ctx, func() (keySet, error) { return d.keys.forHop(h) })
	if err != nil {
		return nil, err
	}
	l := &login{pace: &d.pace, hop: h, gate: d.gate(r.jump() + h.addr())}
	if l.verifier, err = d.known.verifier(h); err != nil {
		return nil, err
	}
	if l.open, err = d.opener(ctx, r); err != nil {
		return nil, err
	}
	c, err := l.offer(ctx, d.lucky.first(h, keys.signers), keys.explicit)
	if err == nil && l.denials > 0 && len(l.offered) > 0 {
		d.lucky.note(h, l.offered[len(l.offered)-1])
	}
	// A passphrase is asked for only when all else has failed.
	for _, locked := range keys.locked {
		if !isDenied(err) {
			break
		}
		signers, unlockErr := await(ctx, func() ([]ssh.Signer, error) { return d.keys.unlock(locked, h) })
		if unlockErr != nil {
			keys.tried = append(keys.tried, fmt.Sprintf("not %s (%v)", locked.name, unlockErr))
			continue
		}
		keys.tried = append(keys.tried, locked.name)
		c, err = l.offer(ctx, signers, true)
	}
	if err != nil {
		return nil, l.explain(err, append(keys.tried, outOfDate(keys.signers, time.Now())...))
	}
	return c, nil
}

func (d *Dialer) gate(server string) mutex {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.gates[server] == nil {
		d.gates[server] = make(mutex, maxHandshakes)
	}
	return d.gates[server]
}

// offer tries all keys, as many on each connection as the server allows.
func (l *login) offer(ctx context.Context, keys []ssh.Signer, keysFirst bool) (*client, error) {
	size := triesPerLogin
	if !l.target.Password.IsZero() {
		size--
	}
	for ; ; l.denials++ {
		batch := keys[:min(size, len(keys))]
		if l.passwordRight {
			l.passwordSent, l.passwordRight = false, false
		}
		c, err := l.handshake(ctx, l.methods(batch, keysFirst))
		if !isDenied(err) {
			return c, err
		}
		keys = keys[len(l.offered):]
		hasMore := len(keys) > 0 || (isCutShort(err) && l.hasPassword())
		if len(l.offered) == 0 || !hasMore {
			return nil, err
		}
	}
}

// methods returns the choice of the next method on one connection.
func (l *login) methods(keys []ssh.Signer, keysFirst bool) ssh.ClientAuthCallback {
	order := []string{"password", "keyboard-interactive", "publickey"}
	if keysFirst {
		order = []string{"publickey", "password", "keyboard-interactive"}
	}
	l.offered = nil
	return func(auth *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
		if slices.ContainsFunc(auth.PartialSuccessMethods, func(m string) bool { return m != "publickey" }) {
			l.passwordRight = true
		}
		for _, name := range order {
			switch {
			case !slices.Contains(auth.AllowedMethods, name):
			case name == "publickey" && len(l.offered) < len(keys):
				// One at a time, to know how far it came if sshd hangs up.
				l.offered = keys[:len(l.offered)+1]
				return ssh.PublicKeys(l.offered[len(l.offered)-1]), nil
			case slices.Contains(auth.TriedMethods, name):
			case name == "password" && l.hasPassword():
				return ssh.PasswordCallback(l.password), nil
			case name == "keyboard-interactive" && l.hasPassword():
				return ssh.KeyboardInteractive(l.answer), nil
			}
		}
		return nil, nil
	}
}

func (l *login) hasPassword() bool { return !l.target.Password.IsZero() && !l.passwordSent }

// password gives the password out once, so that a wrong one cannot lock the account.
func (l *login) password() (string, error) {
	if l.passwordSent {
		return "", errPasswordSpent
	}
	l.passwordSent = true
	return l.target.Password.Reveal(), nil
}

func (l *login) answer(_, _ string, questions []string, echo []bool) ([]string, error) {
	answers := make([]string, len(questions))
	for i := range questions {
		if echo[i] {
			continue
		}
		var err error
		if answers[i], err = l.password(); err != nil {
			return nil, err
		}
	}
	return answers, nil
}

// handshake connects, and again while a busy sshd drops the connection unheard.
func (l *login) handshake(ctx context.Context, auth ssh.ClientAuthCallback) (*client, error) {
	ctx, cancel := withTimeout(ctx, l.target.Timeout)
	defer cancel()
	if err := l.gate.lock(ctx); err != nil {
		return nil, err
	}
	defer l.gate.unlock()
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		l.verifier.seen = false
		c, err := l.attempt(ctx, auth)
		if errors.Is(err, errOtherKeyType) {
			continue
		}
		if err == nil || l.verifier.seen || !isDropped(err) {
			return c, err
		}
		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-ctx.Done():
			return nil, fmt.Errorf("it closed every connection for %s: %w", l.target.Timeout, err)
		}
	}
}

func (l *login) attempt(ctx context.Context, auth ssh.ClientAuthCallback) (*client, error) {
	knock, cancel := deadline.Knock(ctx)
	defer cancel()
	raw, err := l.open(knock)
	if err != nil {
		if knock.Err() != nil {
			err = context.Cause(knock)
		}
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { raw.Close() })
	wire := &watchedConn{Conn: raw}
	// Behind a jump host, that host's connection counts the same bytes.
	if _, direct := raw.(*net.TCPConn); direct {
		wire.sent = &l.pace.sent
	}
	conn, channels, requests, err := ssh.NewClientConn(wire, l.keyName(), &ssh.ClientConfig{
		Config:            ssh.Config{Ciphers: ciphers, KeyExchanges: keyExchanges},
		User:              l.user,
		AuthCallback:      auth,
		HostKeyCallback:   l.verifier.callback(),
		HostKeyAlgorithms: l.verifier.algorithms,
	})
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		raw.Close()
		return nil, err
	}
	return newClient(ssh.NewClient(conn, channels, acknowledged(conn, requests)), wire, l.target.Timeout), nil
}

func (l *login) explain(err error, tried []string) error {
	if known, ok := errors.AsType[*ConnectError](err); ok {
		return known
	}
	if _, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return refusal(fmt.Errorf("cannot connect to %s: %w", l.addr(), err), "Enable a current algorithm in the host's sshd_config.")
	}
	if !isDenied(err) {
		if op, ok := errors.AsType[*net.OpError](err); ok {
			err = op.Err
		}
		return &ConnectError{
			Err:    fmt.Errorf("cannot connect to %s: %w", l.addr(), err),
			remedy: "Check the address and port, that the host is up and that sshd listens there.",
		}
	}
	refuse := refusal
	if l.passwordSent {
		tried, refuse = append(tried, "the password"), wrongPassword
	} else if !l.target.Password.IsZero() {
		tried = append(tried, "not the password (the host takes none)")
	}
	if len(tried) == 0 {
		return refusal(fmt.Errorf("cannot log in as %s: there is no password, key or agent", l.hop), "Set password or privateKeyPath, or add a key to ssh-agent.")
	}
	return refuse(fmt.Errorf("cannot log in as %s: authentication failed; tried %s", l.hop, strings.Join(tried, ", ")),
		"Check the user and the password, or add the public key to the user's authorized_keys.")
}

// x/crypto/ssh has no types for these errors.
func isDenied(err error) bool {
	return err != nil && (errors.Is(err, errPasswordSpent) || isCutShort(err) ||
		strings.Contains(err.Error(), "unable to authenticate") || strings.Contains(err.Error(), "agent: failed to sign") ||
		strings.Contains(err.Error(), "unexpected message type 51")) // keyboard-interactive without a question
}

func isCutShort(err error) bool {
	return strings.Contains(strings.ToLower(err.Error()), "too many authentication failures")
}

func isDropped(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrClosedPipe) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

package remote

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"
)

var (
	plainAlgorithms = []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA,
	}
	certAlgorithms = []string{
		ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
		ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
	}

	// errOtherKeyType asks for another handshake with the algorithms that are left.
	errOtherKeyType = errors.New("the host key is not the pinned one")

	// The library wants an address, but prefers the name.
	anyAddr = &net.TCPAddr{IP: net.IPv4zero}
	// No host has this key, so checking it lists those that are known.
	noKey, _ = ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
)

// A verifier checks the host key of one hop.
type verifier struct {
	hop
	known      *knownHosts
	sources    []*keyDB
	pin        string
	algorithms []string
	offered    []string // fingerprints that did not match pin
	seen       bool     // whether the last handshake got as far as the key
}

func (k *knownHosts) verifier(h hop) (*verifier, error) {
	v := &verifier{hop: h, known: k, algorithms: slices.Clone(plainAlgorithms)}
	switch pin := strings.TrimSpace(h.target.HostKey); {
	case strings.HasPrefix(pin, "SHA256:"):
		v.pin = strings.TrimRight(pin, "=")
	case pin != "":
		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(pin))
		if err != nil {
			return nil, refusal(fmt.Errorf("hostKey %q is neither a fingerprint nor a public key", pin), "Give it as ssh-keygen -l prints it: SHA256:...")
		}
		v.pin = ssh.FingerprintSHA256(key)
		v.prefer(key)
	case h.target.HostKeyPolicy == Off:
		k.warn("host keys are not checked (hostKeyPolicy: off): anyone on the network path can pose as a host")
	default:
		var err error
		if v.sources, err = k.sources(h); err != nil {
			return nil, refusal(fmt.Errorf("cannot read the known hosts: %w", err), "Repair or remove the file.")
		}
		// A host has keys of several types: ask for one that can be checked.
		if _, keys := v.expected(); len(keys) > 0 {
			for _, known := range keys {
				v.prefer(known.Key)
			}
		}
		if slices.ContainsFunc(v.sources, func(db *keyDB) bool { return len(db.authorities(h.keyName())) > 0 }) {
			v.algorithms = slices.Concat(certAlgorithms, v.algorithms)
		}
	}
	return v, nil
}

func (v *verifier) prefer(key ssh.PublicKey) {
	others := slices.DeleteFunc(slices.Clone(v.algorithms), signsWith(key))
	own := slices.DeleteFunc(v.algorithms, func(a string) bool { return slices.Contains(others, a) })
	v.algorithms = append(own, others...)
}

func signsWith(key ssh.PublicKey) func(algorithm string) bool {
	return func(algorithm string) bool {
		return algorithm == key.Type() || (key.Type() == ssh.KeyAlgoRSA && strings.HasPrefix(algorithm, "rsa-sha2-"))
	}
}

// expected returns the keys of the first file that has any for the host.
func (v *verifier) expected() (path string, keys []xknownhosts.KnownKey) {
	for _, db := range v.sources {
		if keys := db.plainKeys(v.keyName()); len(keys) > 0 && !db.masked {
			return db.path, keys
		}
	}
	return "", nil
}

// callback checks the key of one connection, which must keep it when it rekeys.
func (v *verifier) callback() ssh.HostKeyCallback {
	var first atomic.Pointer[ssh.PublicKey]
	return func(_ string, _ net.Addr, key ssh.PublicKey) error {
		if first.CompareAndSwap(nil, &key) {
			v.seen = true
			return v.check(key)
		}
		if !sameKey(*first.Load(), key) {
			return errors.New("the host key changed during the connection")
		}
		return nil
	}
}

func (v *verifier) check(key ssh.PublicKey) error {
	if v.pin != "" {
		return v.checkPin(key)
	}
	if v.target.HostKeyPolicy == Off {
		return nil
	}
	cert, isCert := key.(*ssh.Certificate)
	if isCert {
		key = cert.Key
	}
	name, fingerprint := v.keyName(), ssh.FingerprintSHA256(key)
	for _, db := range v.sources {
		if revoked, ok := errors.AsType[*xknownhosts.RevokedError](db.HostKeyCallback()(name, anyAddr, key)); ok {
			return refusal(fmt.Errorf("the host key %s of %s is revoked in %s:%d", fingerprint, v.addr(), db.path, revoked.Revoked.Line), "Give the host a new key.")
		}
	}
	var certErr error
	for _, db := range v.sources {
		if isCert && len(db.authorities(name)) > 0 {
			if certErr = db.HostKeyCallback()(name, anyAddr, cert); certErr == nil {
				return nil
			}
		}
	}
	path, keys := v.expected()
	switch {
	case slices.ContainsFunc(keys, func(k xknownhosts.KnownKey) bool { return sameKey(k.Key, key) }):
		return nil
	case len(keys) > 0:
		return v.changed(key, path, keys)
	case certErr != nil:
		return refusal(fmt.Errorf("the host certificate of %s is not valid: %w", v.addr(), certErr), "Renew the certificate, or pin the key with hostKey: "+fingerprint)
	case v.target.HostKeyPolicy == Strict:
		return refusal(fmt.Errorf("the host key %s of %s is unknown, and hostKeyPolicy is strict", fingerprint, v.addr()), "If it is the right one, add it to ~/.ssh/known_hosts or pin it with hostKey.")
	}
	if err := v.known.add(name, key); err != nil {
		return refusal(fmt.Errorf("cannot store the host key: %w", err), "Choose a work directory that you can write to.")
	}
	// A further connection of this login must show the same key.
	v.pin = fingerprint
	return nil
}

func (v *verifier) changed(key ssh.PublicKey, path string, keys []xknownhosts.KnownKey) error {
	was := keys[max(0, slices.IndexFunc(keys, func(k xknownhosts.KnownKey) bool { return k.Key.Type() == key.Type() }))]
	remedy := fmt.Sprintf("If the host was reinstalled, run `kk hosts forget %s`. If not, someone may be intercepting the connection.", v.target.Name)
	if v.isJump {
		remedy = "If the jump host was reinstalled, delete that line. If not, someone may be intercepting the connection."
	}
	return refusal(fmt.Errorf("the host key of %s has changed: it is now %s, and %s:%d has %s",
		v.addr(), ssh.FingerprintSHA256(key), path, was.Line, ssh.FingerprintSHA256(was.Key)), remedy)
}

// checkPin goes through the host's keys, as a fingerprint does not tell its type.
func (v *verifier) checkPin(key ssh.PublicKey) error {
	if cert, ok := key.(*ssh.Certificate); ok {
		key = cert.Key
	}
	if ssh.FingerprintSHA256(key) == v.pin {
		return nil
	}
	fingerprint := ssh.FingerprintSHA256(key)
	if !slices.Contains(v.offered, fingerprint) && len(v.offered) < len(plainAlgorithms) {
		// Moved last, this type comes again only when the host has no other.
		v.offered = append(v.offered, fingerprint)
		others := slices.DeleteFunc(slices.Clone(v.algorithms), signsWith(key))
		v.algorithms = append(others, slices.DeleteFunc(v.algorithms, func(a string) bool { return slices.Contains(others, a) })...)
		return errOtherKeyType
	}
	return refusal(fmt.Errorf("the host key of %s is not the pinned %s: it has %s", v.addr(), v.pin, strings.Join(v.offered, ", ")),
		"If the host was reinstalled, update hostKey. If not, someone may be intercepting the connection.")
}

func (db *keyDB) authorities(name string) []knownhosts.PublicKey {
	return slices.DeleteFunc(db.HostKeys(name), func(k knownhosts.PublicKey) bool { return !k.Cert })
}

// plainKeys returns the keys stored for name, without certificate authorities.
func (db *keyDB) plainKeys(name string) []xknownhosts.KnownKey {
	mismatch, ok := errors.AsType[*xknownhosts.KeyError](db.HostKeyCallback()(name, anyAddr, noKey))
	if !ok {
		return nil
	}
	authorities := db.authorities(name)
	return slices.DeleteFunc(mismatch.Want, func(k xknownhosts.KnownKey) bool {
		return slices.ContainsFunc(authorities, func(a knownhosts.PublicKey) bool { return sameKey(a, k.Key) })
	})
}

package remote

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/kubekeel/kubekeel/runtime/secret"
)

const agentTimeout = 10 * time.Second

// A keyring reads, decrypts and asks for each key once for all hosts.
type keyring struct {
	homes []string
	ask   func(path string) (secret.Value, error)

	asking sync.Mutex // one prompt at a time

	mu     sync.Mutex
	files  map[keyID]*keyFile
	agents map[string]*agentKeys
}

type keyID struct{ path, text, passphrase string }

type keyFile struct {
	name, path string
	text       []byte
	public     ssh.PublicKey // nil for an old encrypted key without its .pub
	signer     ssh.Signer    // nil if it needs a passphrase
	err        error
	unlocked   func() (ssh.Signer, error)
}

type agentKeys struct {
	conn    net.Conn
	signers []ssh.Signer
	err     error
}

// A keySet is the keys for one host, in the order to try them.
type keySet struct {
	signers  []ssh.Signer
	locked   []*keyFile
	explicit bool     // the target names a key
	tried    []string // for the error
}

func (s *keySet) add(signers ...ssh.Signer) {
	for _, signer := range signers {
		if withKey(s.signers, signer.PublicKey()) == nil {
			s.signers = append(s.signers, signer)
		}
	}
}

func withKey(signers []ssh.Signer, key ssh.PublicKey) ssh.Signer {
	if i := slices.IndexFunc(signers, func(s ssh.Signer) bool { return sameKey(s.PublicKey(), key) }); i >= 0 {
		return signers[i]
	}
	return nil
}

func sameKey(a, b ssh.PublicKey) bool {
	return a != nil && b != nil && bytes.Equal(a.Marshal(), b.Marshal())
}

// forHop returns the target's own key, those of ~/.ssh/config, the agent's, and the default files.
func (k *keyring) forHop(h hop) (keySet, error) {
	var set keySet
	held := k.agent(h.agentSocket)
	use := func(f *keyFile) {
		signer := cmp.Or(f.signer, withKey(held.signers, f.public))
		switch {
		case signer != nil:
			set.add(certified(signer, f.path, h)...)
			set.tried = append(set.tried, f.name)
		case f.err == nil:
			set.locked = append(set.locked, f)
		case !errors.Is(f.err, os.ErrNotExist):
			set.tried = append(set.tried, fmt.Sprintf("not %s (%v)", f.name, f.err))
		}
	}

	t := h.target
	if set.explicit = !t.PrivateKey.IsZero() || t.PrivateKeyPath != ""; set.explicit {
		id := keyID{text: t.PrivateKey.Reveal(), passphrase: t.Passphrase.Reveal()}
		if id.text == "" {
			id.path = findFile(t.PrivateKeyPath, k.homes)
		}
		f := k.load(id)
		// Files often name a default key that is absent, beside a password or an agent.
		spare := errors.Is(f.err, os.ErrNotExist) && (!t.Password.IsZero() || len(held.signers) > 0)
		if spare {
			set.tried = append(set.tried, fmt.Sprintf("not %s (no such file)", f.name))
		} else if f.err != nil && withKey(held.signers, f.public) == nil {
			remedy := "Set privateKeyPath to a private key in OpenSSH or PEM form, and passphrase if it has one."
			if bytes.Contains(f.text, []byte("BEGIN ENCRYPTED PRIVATE KEY")) {
				remedy = "It is encrypted PKCS #8: convert it with `ssh-keygen -p -f FILE`, or add it to ssh-agent and leave privateKeyPath out."
			}
			return set, refusal(fmt.Errorf("cannot use the key %s: %w", f.name, f.err), remedy)
		}
		use(f)
	}
	for _, path := range h.identityFiles {
		use(k.load(keyID{path: path, passphrase: t.Passphrase.Reveal()}))
	}
	if held.err != nil {
		set.tried = append(set.tried, fmt.Sprintf("not the agent (%v)", held.err))
	} else if len(held.signers) > 0 && !h.identitiesOnly {
		set.add(held.signers...)
		set.tried = append(set.tried, fmt.Sprintf("the agent (keys: %d)", len(held.signers)))
	}
	if !set.explicit && len(h.identityFiles) == 0 {
		for _, home := range k.homes {
			for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
				use(k.load(keyID{path: filepath.Join(home, ".ssh", name), passphrase: t.Passphrase.Reveal()}))
			}
		}
	}
	return set, nil
}

func (k *keyring) load(id keyID) *keyFile {
	k.mu.Lock()
	defer k.mu.Unlock()
	if f := k.files[id]; f != nil {
		return f
	}
	f := &keyFile{name: cmp.Or(id.path, "privateKey"), path: id.path, text: []byte(id.text)}
	k.files[id] = f
	if id.path != "" {
		if f.text, f.err = os.ReadFile(id.path); f.err != nil {
			return f
		}
		// A .pub file given as the key picks that key from the agent.
		f.public = cmp.Or(readPublicKey(id.path+".pub"), readPublicKey(id.path))
	}
	f.signer, f.err = ssh.ParsePrivateKey(f.text)
	if missing, ok := errors.AsType[*ssh.PassphraseMissingError](f.err); ok {
		f.public, f.err = cmp.Or(missing.PublicKey, f.public), nil
		if id.passphrase != "" {
			f.signer, f.err = decrypt(f.text, id.passphrase)
		}
	}
	f.unlocked = sync.OnceValues(func() (ssh.Signer, error) {
		if k.ask == nil {
			return nil, errors.New("it is encrypted: set passphrase, or add it to ssh-agent")
		}
		k.asking.Lock()
		defer k.asking.Unlock()
		passphrase, err := k.ask(f.name)
		if err != nil {
			return nil, fmt.Errorf("it needs a passphrase: %w", err)
		}
		return decrypt(f.text, passphrase.Reveal())
	})
	return f
}

func decrypt(text []byte, passphrase string) (ssh.Signer, error) {
	signer, err := ssh.ParsePrivateKeyWithPassphrase(text, []byte(passphrase))
	if errors.Is(err, x509.IncorrectPasswordError) {
		return nil, errors.New("the passphrase is wrong")
	}
	return signer, err
}

func (k *keyring) unlock(f *keyFile, h hop) ([]ssh.Signer, error) {
	signer, err := f.unlocked()
	if err != nil {
		return nil, err
	}
	return certified(signer, f.path, h), nil
}

// certified returns signer with each of its certificates, then alone.
func certified(signer ssh.Signer, path string, h hop) []ssh.Signer {
	var signers []ssh.Signer
	paths := slices.Clone(h.certificateFiles)
	if path != "" {
		paths = append(paths, path+"-cert.pub")
	}
	for _, p := range paths {
		if cert, ok := readPublicKey(p).(*ssh.Certificate); ok {
			if s, err := ssh.NewCertSigner(cert, signer); err == nil {
				signers = append(signers, s)
			}
		}
	}
	return append(signers, signer)
}

// readPublicKey returns nil if path holds no public key.
func readPublicKey(path string) ssh.PublicKey {
	text, _ := os.ReadFile(path)
	key, _, _, _, _ := ssh.ParseAuthorizedKey(text)
	return key
}

func (k *keyring) agent(socket string) *agentKeys {
	if socket == "" || socket == "none" {
		return &agentKeys{}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if a := k.agents[socket]; a != nil {
		return a
	}
	a := &agentKeys{}
	k.agents[socket] = a
	if a.conn, a.err = net.DialTimeout("unix", socket, agentTimeout); a.err == nil {
		timer := time.AfterFunc(agentTimeout, func() { a.conn.Close() })
		defer timer.Stop()
		a.signers, a.err = agent.NewClient(a.conn).Signers()
	}
	return a
}

func (k *keyring) close() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, a := range k.agents {
		if a.conn != nil {
			a.conn.Close()
		}
	}
	return nil
}

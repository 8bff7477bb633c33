// Package remote runs commands and installs files on hosts over SSH.
//
// A [Dialer] logs in as ssh would, with keys, an agent or a password, through
// ~/.ssh/config and jump hosts, and becomes root with sudo. A host needs sshd,
// a POSIX shell, coreutils and util-linux.
//
// The [Conn] it returns keeps a shell open, so [Conn.Run] and [Conn.Stat] cost
// one round trip. [Conn.Put] replaces a file atomically and notes it in a
// record on the host, from which [Conn.Uninstall] takes it back. [Conn.Lock]
// keeps other runs off the host.
//
// # Errors
//
// A host that cannot be reached, logged in to, elevated on or trusted gives a
// [*ConnectError]. A call that loses its connection gives [ErrLost] and is not
// repeated; the next call reconnects. A command's exit status is never an error.
//
// docs/ssh.md describes logins, timeouts and limits, and docs/host-record.md
// the record.
package remote

import (
	"time"

	"github.com/kubekeel/kubekeel/runtime/secret"
)

const defaultTimeout = 30 * time.Second

// HostKeyPolicy says what to do with a host whose key is not known.
type HostKeyPolicy string

// The host key policies. The zero value means AcceptNew.
const (
	AcceptNew HostKeyPolicy = "accept-new" // store a new key, refuse a changed one
	Strict    HostKeyPolicy = "strict"     // refuse both
	Off       HostKeyPolicy = "off"        // accept both, with a warning
)

// Target is a host and the way to log in to it.
type Target struct {
	Name    string // for messages
	Address string // an IP address, a host name or a name from ~/.ssh/config
	Port    int    // 0: from ~/.ssh/config, else 22
	User    string // "": from ~/.ssh/config, else root

	Password       secret.Value
	SudoPassword   secret.Value // default: Password
	PrivateKey     secret.Value // the text of a key
	Passphrase     secret.Value // of PrivateKey or PrivateKeyPath
	PrivateKeyPath string

	Jump          string // as ProxyJump
	HostKey       string // pins the key: a SHA256: fingerprint or a public key
	HostKeyPolicy HostKeyPolicy

	// Timeout bounds a login and the silence of a connection. 0 means 30s.
	Timeout time.Duration
	// Local runs on this machine, without SSH.
	Local bool
}

// Options configure a [Dialer].
type Options struct {
	// KnownHosts is the file that stores new host keys. If it is empty, they
	// are remembered until the Dialer is closed.
	KnownHosts string
	// Home holds the .ssh folder. It defaults to the user's home and, under
	// sudo, also that of SUDO_USER.
	Home string
	// AgentSocket defaults to SSH_AUTH_SOCK; "none" means no agent.
	AgentSocket string
	// AskPassphrase is called at most once for each encrypted key that is needed.
	AskPassphrase func(keyPath string) (secret.Value, error)
	// Warn receives each distinct warning once.
	Warn func(msg string)
}

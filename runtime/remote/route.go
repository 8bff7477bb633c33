package remote

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/secret"
)

const maxHops = 16

// A route is the jump hosts in order, then the host itself.
type route []hop

// A hop is one SSH server, with ~/.ssh/config applied.
type hop struct {
	target Target // credentials and policy
	isJump bool

	host, user   string
	port         int
	keyAlias     string
	proxyJump    string
	proxyCommand string

	identityFiles, certificateFiles, knownHostsFiles []string
	identitiesOnly                                   bool
	agentSocket                                      string
}

func (h hop) addr() string { return net.JoinHostPort(h.host, strconv.Itoa(h.port)) }

func (h hop) String() string { return h.user + "@" + h.addr() }

// keyName is the host and port that the host key is stored under.
func (h hop) keyName() string {
	if h.keyAlias != "" {
		return net.JoinHostPort(h.keyAlias, "22")
	}
	return strings.ToLower(h.addr())
}

func (r route) last() hop { return r[len(r)-1] }

func (r route) String() string {
	names := make([]string, len(r))
	for i, h := range r {
		names[i] = h.String()
	}
	return strings.Join(names, ",")
}

func (r route) jump() string { return r[:len(r)-1].String() }

func (d *Dialer) resolve(t Target) (route, error) {
	if t.Local {
		return route{{host: cmp.Or(t.Address, "localhost"), user: localUser()}}, nil
	}
	switch t.HostKeyPolicy {
	case "", AcceptNew, Strict, Off:
	default:
		return nil, refusal(fmt.Errorf("unknown host key policy %q", t.HostKeyPolicy), "Use accept-new, strict or off.")
	}
	return d.routeTo(t, "root", 0)
}

func localUser() string {
	if os.Geteuid() == 0 {
		return "root"
	}
	if u, err := user.Current(); err == nil && u.Username != "root" {
		return u.Username
	}
	return strconv.Itoa(os.Geteuid())
}

func (d *Dialer) routeTo(t Target, defaultUser string, depth int) (route, error) {
	if depth > maxHops {
		return nil, refusal(fmt.Errorf("the jump hosts of %s form a loop", t.Address), "Give the jump host `ProxyJump none` in ~/.ssh/config.")
	}
	h, err := d.hopTo(t, defaultUser)
	if err != nil {
		return nil, err
	}
	h.isJump = depth > 0
	if h.proxyJump == "" || h.proxyJump == "none" {
		return route{h}, nil
	}
	var r route
	for i, spec := range strings.Split(h.proxyJump, ",") {
		jump, err := jumpTarget(strings.TrimSpace(spec), t)
		if err != nil {
			return nil, refusal(fmt.Errorf("bad jump host %q: %w", spec, err), "Write it as [user@]host[:port], with commas between several.")
		}
		if i > 0 {
			jump.Jump = "none" // as in ssh, only the first may have jump hosts of its own
		}
		via, err := d.routeTo(jump, h.user, depth+1)
		if err != nil {
			return nil, err
		}
		r = append(r, via...)
	}
	for i := range r {
		if r[i].user != h.user {
			r[i].target.Password = secret.Value{} // it is another account's
		}
	}
	return append(r, h), nil
}

// jumpTarget returns the jump host spec, with the credentials of t.
func jumpTarget(spec string, t Target) (Target, error) {
	t.Name, t.User, t.Port, t.Jump, t.HostKey = spec, "", 0, "", ""
	t.Address = strings.TrimPrefix(spec, "ssh://")
	if at := strings.LastIndex(t.Address, "@"); at >= 0 {
		t.User, t.Address = t.Address[:at], t.Address[at+1:]
	}
	if host, port, err := net.SplitHostPort(t.Address); err == nil {
		t.Address = host
		if t.Port, err = parsePort(port); err != nil {
			return t, err
		}
	}
	if t.Address == "" {
		return t, errors.New("it names no host")
	}
	return t, nil
}

func parsePort(text string) (int, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("the port %q is not a number from 1 to 65535", text)
	}
	return int(port), nil
}

func (d *Dialer) hopTo(t Target, defaultUser string) (hop, error) {
	alias := strings.Trim(t.Address, "[]")
	if alias == "" {
		return hop{}, refusal(errors.New("the host has no address"), "Set address.")
	}
	config := settings{user: t.User, proxyJump: t.Jump}
	d.config().apply(&config, alias, d.warn)
	h := hop{
		target:         t,
		host:           config.host(alias),
		user:           cmp.Or(config.user, defaultUser),
		keyAlias:       config.keyAlias,
		proxyJump:      config.proxyJump,
		identitiesOnly: strings.EqualFold(config.identitiesOnly, "yes"),
	}
	port := cmp.Or(config.port, "22")
	if t.Port != 0 {
		port = strconv.Itoa(t.Port)
	}
	var err error
	if h.port, err = parsePort(port); err != nil {
		return h, refusal(err, "Correct the port, here or in ~/.ssh/config.")
	}

	if config.proxyCommand != "none" {
		h.proxyCommand = strings.NewReplacer("%%", "%", "%h", Quote(h.host), "%n", Quote(alias), "%p", port, "%r", Quote(h.user)).Replace(config.proxyCommand)
	}
	tokens := strings.NewReplacer("%%", "%", "%h", h.host, "%n", alias, "%p", port, "%r", h.user, "%d", "~", "%u", localUser())
	files := func(names []string) (paths []string) {
		for _, name := range names {
			paths = append(paths, findFile(tokens.Replace(name), d.homes))
		}
		return paths
	}
	h.identityFiles = files(config.identityFiles)
	h.certificateFiles = files(config.certificateFiles)
	h.knownHostsFiles = files(config.knownHostsFiles)
	if h.knownHostsFiles == nil {
		for _, home := range d.homes {
			h.knownHostsFiles = append(h.knownHostsFiles, filepath.Join(home, ".ssh", "known_hosts"))
		}
	}
	h.knownHostsFiles = append(h.knownHostsFiles, "/etc/ssh/ssh_known_hosts")

	h.agentSocket = cmp.Or(d.options.AgentSocket, os.Getenv("SSH_AUTH_SOCK"))
	if socket := config.identityAgent; socket != "" && socket != "SSH_AUTH_SOCK" {
		h.agentSocket = files([]string{os.ExpandEnv(socket)})[0]
	}
	return h, nil
}

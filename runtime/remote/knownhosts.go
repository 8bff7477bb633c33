package remote

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
)

// forgotten starts a comment that masks a host in the user's files.
const forgotten = "# kubekeel-forgotten "

// knownHosts is kk's own known_hosts file, and a cache of the user's.
type knownHosts struct {
	warn func(string)

	mu      sync.Mutex
	path    string
	scratch string // the folder of path, if no path was given
	users   map[string]*keyDB
}

// A keyDB is one parsed known_hosts file.
type keyDB struct {
	*knownhosts.HostKeyDB
	path string
	// masked means that the host was forgotten: only authorities and revocations count.
	masked bool
}

// sources returns the files that speak for h, kk's own first.
func (k *knownHosts) sources(h hop) ([]*keyDB, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	lines, err := k.lines()
	if err != nil {
		return nil, err
	}
	var dbs []*keyDB
	if len(lines) > 0 {
		own, err := openKeyDB(k.path)
		if err != nil {
			return nil, err
		}
		dbs = append(dbs, own)
	}
	masked := slices.Contains(lines, forgotten+knownhosts.Normalize(h.keyName()))
	for _, path := range h.knownHostsFiles {
		if db := k.userDB(path); db != nil {
			dbs = append(dbs, &keyDB{db.HostKeyDB, path, masked})
		}
	}
	return dbs, nil
}

func (k *knownHosts) userDB(path string) *keyDB {
	db, seen := k.users[path]
	if !seen {
		var err error
		if db, err = openKeyDB(path); err != nil && !os.IsNotExist(err) {
			k.warn(fmt.Sprintf("%s is ignored: %v", path, err))
		}
		if k.users == nil {
			k.users = map[string]*keyDB{}
		}
		k.users[path] = db
	}
	return db
}

// openKeyDB skips the lines it cannot read, as ssh does; the library would
// refuse the whole file.
func openKeyDB(path string) (*keyDB, error) {
	if db, err := knownhosts.NewDB(path); err == nil {
		return &keyDB{HostKeyDB: db, path: path}, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	lines := strings.Split(string(text), "\n")
	for i, line := range lines {
		if _, _, _, _, _, err := ssh.ParseKnownHosts([]byte(line)); err != nil {
			lines[i] = "" // keeps the line numbers
		}
	}
	clean, err := writeTemp("", lines)
	if err != nil {
		return nil, err
	}
	defer os.Remove(clean)
	db, err := knownhosts.NewDB(clean)
	if err != nil {
		return nil, err
	}
	return &keyDB{HostKeyDB: db, path: path}, nil
}

func (k *knownHosts) lines() ([]string, error) {
	text, err := os.ReadFile(k.path)
	if os.IsNotExist(err) || (err == nil && len(text) == 0) {
		return nil, nil
	}
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n"), err
}

// add stores key. It appends, so that runs that share the file lose nothing.
func (k *knownHosts) add(name string, key ssh.PublicKey) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := k.makeFolder(); err != nil {
		return err
	}
	line := knownhosts.Line([]string{name}, key) + "\n"
	text, _ := os.ReadFile(k.path) // opening it below reports what matters
	if slices.Contains(strings.SplitAfter(string(text), "\n"), line) {
		return nil
	}
	if len(text) > 0 && text[len(text)-1] != '\n' {
		line = "\n" + line
	}
	f, err := os.OpenFile(k.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(line)
	return errors.Join(err, f.Close())
}

func (k *knownHosts) forget(name string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := k.makeFolder(); err != nil {
		return err
	}
	lines, err := k.lines()
	if err != nil {
		return err
	}
	if len(lines) > 0 {
		db, err := openKeyDB(k.path)
		if err != nil {
			return err
		}
		for _, known := range db.plainKeys(name) {
			lines[known.Line-1] = withoutHost(lines[known.Line-1], knownhosts.Normalize(name))
		}
	}
	mask := forgotten + knownhosts.Normalize(name)
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" || line == mask })
	temp, err := writeTemp(filepath.Dir(k.path), append(lines, mask))
	if err != nil {
		return err
	}
	return os.Rename(temp, k.path)
}

// withoutHost returns a line that matches host such that it matches only its other hosts.
func withoutHost(line, host string) string {
	fields := strings.Fields(line)
	if fields[0] == host || strings.HasPrefix(fields[0], "|") {
		return ""
	}
	fields[0] += ",!" + host
	return strings.Join(fields, " ")
}

func (k *knownHosts) makeFolder() (err error) {
	if k.path != "" {
		return os.MkdirAll(filepath.Dir(k.path), 0o700)
	}
	if k.scratch, err = os.MkdirTemp("", "kubekeel-"); err == nil {
		k.path = filepath.Join(k.scratch, "known_hosts")
	}
	return err
}

func (k *knownHosts) close() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return os.RemoveAll(k.scratch)
}

func writeTemp(dir string, lines []string) (string, error) {
	f, err := os.CreateTemp(dir, ".known_hosts-")
	if err != nil {
		return "", err
	}
	_, err = f.WriteString(strings.Join(lines, "\n") + "\n")
	if err = errors.Join(err, f.Close()); err != nil {
		os.Remove(f.Name())
	}
	return f.Name(), err
}

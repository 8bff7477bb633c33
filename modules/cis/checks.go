package cis

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/kubekeel/kubekeel/modules/cluster"
)

// A check returns what it has found amiss on a host.
type check func(facts) error

func all(checks ...check) check {
	return func(f facts) error {
		for _, c := range checks {
			if err := c(f); err != nil {
				return err
			}
		}
		return nil
	}
}

// selection picks files.
type selection func(facts, file) bool

func at(paths ...string) selection {
	return func(_ facts, f file) bool { return slices.Contains(paths, f.path) }
}

func inPKI(suffix string) selection {
	return func(_ facts, f file) bool {
		return strings.HasPrefix(f.path, folder+"pki") && strings.HasSuffix(f.path, suffix)
	}
}

func etcdSettings(host facts, f file) bool { return f.path == host.etcdSettings }
func etcdData(host facts, f file) bool     { return f.path == host.etcdData }

func (s selection) each(judge func(file) error) check {
	return func(host facts) error {
		err := errors.New("the file is missing")
		for _, f := range host.files {
			if s(host, f) {
				if err = judge(f); err != nil {
					break
				}
			}
		}
		return err
	}
}

func (s selection) atMost(mode fs.FileMode) check {
	return s.each(func(f file) error {
		if f.mode&^mode != 0 {
			return fmt.Errorf("%s has the mode %o", f.path, f.mode)
		}
		return nil
	})
}

func (s selection) belongTo(user string) check {
	return s.each(func(f file) error {
		if f.owner != user+":"+user {
			return fmt.Errorf("%s belongs to %s", f.path, f.owner)
		}
		return nil
	})
}

// flag is one of a program's. Its value is empty where it is not given.
type flag struct{ program, name string }

func (g flag) holds(ok func(value string) bool) check {
	return func(f facts) error {
		args, runs := f.programs[g.program]
		switch value := cluster.Flag(args, g.name); {
		case !runs:
			return fmt.Errorf("%s does not run", g.program)
		case !ok(value):
			return fmt.Errorf("--%s of %s is %s", g.name, g.program, cmp.Or(value, "not set"))
		}
		return nil
	}
}

func (g flag) isSet() check { return g.holds(func(v string) bool { return v != "" }) }

func (g flag) is(values ...string) check {
	return g.holds(func(v string) bool { return slices.Contains(values, v) })
}

func (g flag) lists(item string) check {
	return g.holds(func(v string) bool { return slices.Contains(strings.Split(v, ","), item) })
}

func (g flag) omits(item string) check {
	return g.holds(func(v string) bool { return !slices.Contains(strings.Split(v, ","), item) })
}

func (g flag) atLeast(least int) check {
	return g.holds(func(v string) bool {
		n, err := strconv.Atoi(v)
		return err == nil && n >= least
	})
}

func areSet(program string, names ...string) check {
	var checks []check
	for _, name := range names {
		checks = append(checks, flag{program, name}.isSet())
	}
	return all(checks...)
}

func areStrong(ciphers []string) bool {
	return len(ciphers) > 0 && !slices.ContainsFunc(ciphers, func(c string) bool {
		isModern := strings.HasPrefix(c, "TLS_ECDHE_") || strings.HasPrefix(c, "TLS_AES_") || strings.HasPrefix(c, "TLS_CHACHA20_")
		return !isModern || (!strings.Contains(c, "_GCM_") && !strings.Contains(c, "_POLY1305"))
	})
}

// kubelet judges the settings that a kubelet says that it runs with.
func kubelet(setting string, ok func(kubeletSettings) bool) check {
	return func(f facts) error {
		if f.kubeletErr == nil && !ok(f.kubelet) {
			return fmt.Errorf("the kubelet's %s says otherwise", setting)
		}
		return f.kubeletErr
	}
}

func metricsAreLocal(f facts) error {
	args, runs := f.programs["kube-proxy"]
	if address := cmp.Or(f.metricsAddress, cluster.Flag(args, "metrics-bind-address")); runs && address != "" && !strings.HasPrefix(address, "127.0.0.1") {
		return fmt.Errorf("they are served at %s", address)
	}
	return nil
}

func refusesPrivileged(f facts) error {
	if f.admitsPrivileged {
		return errors.New("the namespace default takes one")
	}
	return nil
}

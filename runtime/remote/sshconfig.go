package remote

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const maxIncludeDepth = 16 // as in OpenSSH

// An sshConfig is the lines of an ssh_config(5) file. kevinburke/ssh_config
// differs from ssh on Include, Match and ?, and would dial other hosts than it.
type sshConfig []directive

type directive struct {
	path, key, text string
	args            []string
	included        []sshConfig
}

// settings are what ~/.ssh/config says about one host. The first value wins.
type settings struct {
	hostName, user, port, keyAlias string
	proxyJump, proxyCommand        string
	identitiesOnly, identityAgent  string

	identityFiles, certificateFiles, knownHostsFiles []string
}

var (
	directiveLine = regexp.MustCompile(`^\s*(\w+)[\s=]+(.+?)\s*$`)
	directiveArg  = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`)
	quotedPart    = regexp.MustCompile(`"([^"]*)"|'([^']*)'`)
)

// loadSSHConfig reads the file of each home, as if one file included them all.
func loadSSHConfig(homes []string, warn func(string)) sshConfig {
	all := directive{key: "include"}
	for _, home := range homes {
		all.included = append(all.included, readSSHConfig(filepath.Join(home, ".ssh", "config"), home, 0, warn))
	}
	return sshConfig{all}
}

func readSSHConfig(path, home string, depth int, warn func(string)) (config sshConfig) {
	text, err := os.ReadFile(path)
	if err != nil && !os.IsNotExist(err) {
		warn(fmt.Sprintf("%s is ignored: %v", path, err))
	}
	for line := range strings.Lines(string(text)) {
		m := directiveLine.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		d := directive{path: path, key: strings.ToLower(m[1]), text: m[2], args: splitArgs(m[2])}
		if d.key == "include" && depth < maxIncludeDepth {
			for _, file := range includedFiles(d.args, home) {
				d.included = append(d.included, readSSHConfig(file, home, depth+1, warn))
			}
		}
		if len(d.args) > 0 {
			config = append(config, d)
		}
	}
	return config
}

func splitArgs(text string) (args []string) {
	for _, arg := range directiveArg.FindAllString(text, -1) {
		if arg[0] == '#' {
			break
		}
		args = append(args, quotedPart.ReplaceAllString(arg, "$1$2"))
	}
	return args
}

func includedFiles(patterns []string, home string) (files []string) {
	for _, pattern := range patterns {
		if pattern = expandHome(pattern, home); !filepath.IsAbs(pattern) {
			pattern = filepath.Join(home, ".ssh", pattern)
		}
		found, _ := filepath.Glob(pattern) // a bad pattern matches nothing
		files = append(files, found...)
	}
	return files
}

// apply adds to s what c says about alias.
func (c sshConfig) apply(s *settings, alias string, warn func(string)) {
	active := true
	for _, d := range c {
		switch {
		case d.key == "host":
			active = matches(d.args, alias)
		case d.key == "match":
			active = s.meets(d, alias, warn)
		case active:
			s.set(d)
			for _, included := range d.included {
				included.apply(s, alias, warn)
			}
		}
	}
}

func (s *settings) set(d directive) {
	first := func(field *string) { *field = cmp.Or(*field, d.args[0]) }
	switch d.key {
	case "hostname":
		first(&s.hostName)
	case "user":
		first(&s.user)
	case "port":
		first(&s.port)
	case "hostkeyalias":
		first(&s.keyAlias)
	case "identitiesonly":
		first(&s.identitiesOnly)
	case "identityagent":
		first(&s.identityAgent)
	case "identityfile":
		s.identityFiles = append(s.identityFiles, d.args[0])
	case "certificatefile":
		s.certificateFiles = append(s.certificateFiles, d.args[0])
	case "userknownhostsfile":
		if s.knownHostsFiles == nil {
			s.knownHostsFiles = d.args
		}
	case "proxyjump":
		if s.proxyCommand == "" {
			first(&s.proxyJump)
		}
	case "proxycommand":
		if s.proxyJump == "" {
			s.proxyCommand = cmp.Or(s.proxyCommand, d.text)
		}
	}
}

func (s *settings) host(alias string) string {
	return strings.NewReplacer("%%", "%", "%h", alias).Replace(cmp.Or(s.hostName, "%h"))
}

// meets reports whether the criteria of a Match line hold.
func (s *settings) meets(d directive, alias string, warn func(string)) bool {
	for args := d.args; len(args) > 0; args = args[1:] {
		criterion, negated := strings.CutPrefix(strings.ToLower(args[0]), "!")
		holds := func(name string, fold func(string) string) bool {
			args = args[1:]
			return matches(strings.Split(fold(args[0]), ","), fold(name))
		}
		var met bool
		switch hasArg := len(args) > 1; {
		case criterion == "all":
			met = true
		case criterion == "host" && hasArg:
			met = holds(s.host(alias), strings.ToLower)
		case criterion == "originalhost" && hasArg:
			met = holds(alias, strings.ToLower)
		case criterion == "user" && hasArg:
			met = holds(cmp.Or(s.user, localUser()), strings.Clone)
		case criterion == "localuser" && hasArg:
			met = holds(localUser(), strings.Clone)
		default:
			warn(fmt.Sprintf("%s: a Match block is ignored: kk knows all, host, originalhost, user and localuser, but not %q", d.path, criterion))
			return false
		}
		if met == negated {
			return false
		}
	}
	return true
}

// Of filepath.Match's patterns, ssh has only * and ?.
var literal = strings.NewReplacer(`\`, `\\`, `[`, `\[`)

// matches reports whether name fits one of patterns and none that starts with !.
func matches(patterns []string, name string) (found bool) {
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if fits, _ := filepath.Match(literal.Replace(pattern), name); fits {
			if negated {
				return false
			}
			found = true
		}
	}
	return found
}

func expandHome(path, home string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(home, rest)
	}
	return path
}

// findFile expands ~ to the first home that has the file.
func findFile(path string, homes []string) string {
	for _, home := range homes {
		if _, err := os.Stat(expandHome(path, home)); err == nil {
			return expandHome(path, home)
		}
	}
	if len(homes) == 0 {
		return path
	}
	return expandHome(path, homes[0])
}

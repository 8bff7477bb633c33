package remote

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kevinburke/ssh_config"
)

// sshConfig is the user's ~/.ssh/config files, the first of which wins.
type sshConfig []*ssh_config.Config

func loadSSHConfig(homes []string, warn func(string)) sshConfig {
	var all sshConfig
	for _, home := range homes {
		path := filepath.Join(home, ".ssh", "config")
		f := flattener{home: home, warn: warn}
		f.include(path, "Host *", 0)
		config, err := ssh_config.Decode(strings.NewReader(f.text.String()))
		if err != nil {
			warn(fmt.Sprintf("%s is ignored: %v", path, err))
			continue
		}
		all = append(all, config)
	}
	return all
}

func (c sshConfig) values(alias, key string) []string {
	var all []string
	for _, config := range c {
		values, _ := config.GetAll(alias, key) // fails only on what flattener removes
		for _, v := range values {
			if len(v) >= 2 && v[0] == '"' && strings.Index(v[1:], `"`) == len(v)-2 {
				v = v[1 : len(v)-1]
			}
			all = append(all, v)
		}
	}
	return all
}

func (c sshConfig) value(alias, key string) string {
	if values := c.values(alias, key); len(values) > 0 {
		return values[0]
	}
	return ""
}

// A flattener rewrites Include and Match as plain Host blocks. The library
// would look for included files in another home, and fail on most criteria.
type flattener struct {
	home string
	warn func(string)
	text strings.Builder
}

const (
	noHost          = "Host !*"
	maxIncludeDepth = 16 // as in OpenSSH
)

var directive = regexp.MustCompile(`^\s*(\w+)[\s=]+(.*?)\s*$`)

// include appends the file at path, whose first lines belong to block.
func (f *flattener) include(path, block string, depth int) {
	data, err := os.ReadFile(path)
	if err != nil {
		if !os.IsNotExist(err) {
			f.warn(fmt.Sprintf("%s is ignored: %v", path, err))
		}
		return
	}
	for line := range strings.Lines(string(data)) {
		m := directive.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		switch strings.ToLower(m[1]) {
		case "host":
			block = "Host " + strings.ReplaceAll(m[2], `"`, "")
		case "match":
			block = f.match(path, m[2])
		case "include":
			if block != noHost && depth < maxIncludeDepth {
				f.includeAll(m[2], block, depth+1)
			}
		default:
			fmt.Fprintln(&f.text, m[1], m[2])
			continue
		}
		fmt.Fprintln(&f.text, block)
	}
}

func (f *flattener) includeAll(patterns, block string, depth int) {
	for pattern := range strings.FieldsSeq(patterns) {
		pattern = expandHome(strings.Trim(pattern, `"`), f.home)
		if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(f.home, ".ssh", pattern)
		}
		paths, _ := filepath.Glob(pattern) // a bad pattern matches nothing
		for _, path := range paths {
			f.include(path, block, depth)
			fmt.Fprintln(&f.text, block)
		}
	}
}

func (f *flattener) match(path, criteria string) string {
	words := strings.Fields(strings.ToLower(criteria))
	switch {
	case len(words) == 1 && words[0] == "all":
		return "Host *"
	case len(words) == 2 && (words[0] == "host" || words[0] == "originalhost"):
		return "Host " + strings.NewReplacer(",", " ", `"`, "").Replace(strings.Fields(criteria)[1])
	}
	f.warn(fmt.Sprintf("%s: a Match block is ignored: kk knows only `Match all`, `Match host` and `Match originalhost`", path))
	return noHost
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

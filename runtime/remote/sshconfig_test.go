package remote

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// ssh -G prints what ssh makes of a file, and connects nowhere.
func TestSSHConfigAgreesWithSSH(t *testing.T) {
	home := t.TempDir()
	dir := filepath.Join(home, ".ssh")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"only db": "Port 2201\nHost *\n User dba\nHost nothing\n",
		"config": `
Host db? !db2 # a comment
	Include "` + dir + `/only db"
	HostName %h.Internal.example
Host "web" Mixed
	hostname=203.0.113.7
	ProxyCommand nc  %h %p
Match host *.internal.example,203.0.113.* !originalhost mixed
	Port = 2202
	ProxyJump gate.example
Match user dba localuser *
	HostKeyAlias databases
Match !all
	User never
Match all
	User 'the ops'
	Port 2203
`} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	warn := func(message string) { t.Error(message) }
	config := loadSSHConfig([]string{home}, warn)
	for _, alias := range []string{"db", "db1", "db2", "db11", "web", "Mixed", "mixed", "a.internal.example", "203.0.113.9"} {
		out, err := exec.Command("ssh", "-G", "-F", filepath.Join(dir, "config"), alias).Output()
		if err != nil {
			t.Fatal(err)
		}
		ssh := func(key string) string {
			_, rest, _ := strings.Cut("\n"+string(out), "\n"+key+" ")
			value, _, _ := strings.Cut(rest, "\n")
			return value
		}
		var s settings
		config.apply(&s, alias, warn)
		got := fmt.Sprintf("%q", []string{strings.ToLower(s.host(alias)), s.user, cmp.Or(s.port, "22"), s.keyAlias, s.proxyJump, s.proxyCommand})
		want := fmt.Sprintf("%q", []string{ssh("hostname"), ssh("user"), ssh("port"), ssh("hostkeyalias"), ssh("proxyjump"), ssh("proxycommand")})
		if got != want {
			t.Errorf("%s: kk has %s, and ssh %s", alias, got, want)
		}
	}
}

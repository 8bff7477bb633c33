//go:build bench

package bench

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/fleet"
	"github.com/kubekeel/kubekeel/test/sshd"
)

var (
	fewHosts  = flag.Int("hosts", 10, "hosts in the comparison with Ansible")
	manyHosts = flag.Int("many", 200, "hosts in the test of scale")
	rounds    = flag.Int("rounds", 3, "runs of which the median counts")
)

const (
	roundTrip = 20 * time.Millisecond
	commands  = 20
	templates = 10
)

func startHosts(t *testing.T, n int) *fleet.Fleet {
	return fleet.Start(t, n, sshd.Options{}).Delay(roundTrip)
}

// work is the same commands and templates, written for kk and for Ansible.
type work struct{ pipeline, withoutLockstep, playbook string }

func writeWork(t *testing.T) work {
	pipeline := "apiVersion: kubekeel/v1\nkind: Pipeline\nspec:\n  vars: {port: 8080}\n  modules:\n  - name: work\n    tasks:\n"
	playbook := "- hosts: all\n  gather_facts: false\n  vars: {listen: 8080}\n  tasks:\n"
	for i := range commands {
		pipeline += fmt.Sprintf("    - {name: command%d, command: 'uname -n >>/srv/ran'}\n", i)
		playbook += "  - shell: 'uname -n >>/srv/ran'\n"
	}
	for i := range templates {
		pipeline += fmt.Sprintf("    - {name: file%d, template: {src: conf.tmpl, dest: /srv/%d.conf, mode: '0644'}}\n", i, i)
		playbook += fmt.Sprintf("  - template: {src: conf.j2, dest: /srv/%d.conf, mode: '0644'}\n", i)
	}
	dir := t.TempDir()
	write(t, dir, "conf.tmpl", conf("{{ .Host.Name }}", "{{ .Vars.port }}"))
	write(t, dir, "conf.j2", conf("{{ inventory_hostname }}", "{{ listen }}"))
	free := strings.Replace(pipeline, "    tasks:", "    lockstep: false\n    tasks:", 1)
	return work{write(t, dir, "work.yaml", pipeline), write(t, dir, "free.yaml", free), write(t, dir, "playbook.yaml", playbook)}
}

func conf(name, port string) string {
	return "name = " + name + "\nport = " + port + "\n" + strings.Repeat("# a line of a small configuration file\n", 25)
}

// twice runs a tool on clean hosts and then again, and checks that it did the work.
func twice(t *testing.T, f *fleet.Fleet, tool func() cost) (first, again cost) {
	t.Helper()
	for _, s := range f.Servers {
		s.Sh("rm -rf /srv/* /var/lib/kubekeel")
	}
	first, again = tool(), tool()
	ran := strings.Split(f.Read("/srv/ran"), "|")
	for i := range templates {
		for n, text := range strings.Split(f.Read(fmt.Sprintf("/srv/%d.conf", i)), "|") {
			name := fmt.Sprint("node", n+1)
			expect.Equal(t, text+"\n", conf(name, "8080"))
			expect.Equal(t, ran[n]+"\n", strings.Repeat(name+"\n", 2*commands))
		}
	}
	return first, again
}

func medianTwice(t *testing.T, f *fleet.Fleet, tool func() cost) (first, again cost) {
	t.Helper()
	firsts, repeats := make([]cost, *rounds), make([]cost, *rounds)
	for i := range *rounds {
		firsts[i], repeats[i] = twice(t, f, tool)
	}
	return median(firsts), median(repeats)
}

func TestEngineAgainstAnsible(t *testing.T) {
	f, w := startHosts(t, *fewHosts), writeWork(t)
	kkFirst, kkAgain := medianTwice(t, f, kkRun(t, f, w.pipeline))
	freeFirst, freeAgain := medianTwice(t, f, kkRun(t, f, w.withoutLockstep))
	t.Logf("without lockstep: kk %s; with unchanged files %s", freeFirst, freeAgain)
	first, again := medianTwice(t, f, ansible(t, f, w.playbook))
	t.Logf("first run: kk %s; Ansible %s", kkFirst, first)
	t.Logf("unchanged files: kk %s; Ansible %s", kkAgain, again)
	atLeast(t, "Ansible's time over kk's, first run", first.over(kkFirst), 13)
	atLeast(t, "Ansible's time over kk's, unchanged files", again.over(kkAgain), 22)
	atLeast(t, "the same without lockstep, first run", first.over(freeFirst), 25)
	atLeast(t, "the same without lockstep, unchanged files", again.over(freeAgain), 35)
}

const mitogen = "/usr/lib/python3/dist-packages/ansible_mitogen/plugins/strategy"

func ansible(t *testing.T, f *fleet.Fleet, playbook string) func() cost {
	if _, err := os.Stat(mitogen); err != nil {
		t.Fatalf("%v; install Debian's ansible and ansible-mitogen", err)
	}
	dir := t.TempDir()
	var inventory strings.Builder
	for i, s := range f.Servers {
		fmt.Fprintf(&inventory, "node%d ansible_host=%s ansible_port=%d ansible_user=root ansible_ssh_private_key_file=%s\n", i+1, s.Address, f.Port(i), s.KeyPath)
	}
	settings := write(t, dir, "ansible.cfg", fmt.Sprintf(`[defaults]
strategy_plugins = %s
strategy = mitogen_linear
forks = %d
timeout = 120
host_key_checking = false
interpreter_python = /usr/bin/python3
local_tmp = %s
[ssh_connection]
ssh_args = -F none
`, mitogen, len(f.Servers), filepath.Join(dir, "tmp")))
	hosts := write(t, dir, "hosts", inventory.String())
	return func() cost {
		cmd := exec.Command("ansible-playbook", "-i", hosts, playbook)
		cmd.Env = append(os.Environ(), "ANSIBLE_CONFIG="+settings, "HOME="+dir, "LC_ALL=C.UTF-8")
		return measure(t, cmd)
	}
}

func TestEngineWithManyHosts(t *testing.T) {
	w := writeWork(t)
	few, many := startHosts(t, *fewHosts), startHosts(t, *manyHosts)
	small, _ := medianTwice(t, few, kkRun(t, few, w.pipeline))
	large, again := medianTwice(t, many, kkRun(t, many, w.pipeline))
	t.Logf("%d hosts: %s", *fewHosts, small)
	t.Logf("%d hosts: %s; with unchanged files %s", *manyHosts, large, again)
	atMost(t, "peak memory in MB", max(large.megabytes, again.megabytes), 256)
	atMost(t, "growth of time", large.over(small), float64(*manyHosts)/float64(*fewHosts))
}

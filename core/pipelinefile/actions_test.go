package pipelinefile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
)

// converges expects a dry run to change nothing, a run to change every task, and a second none. It returns the dry run's log.
func (b bench) converges(tasks string, names ...string) string {
	b.t.Helper()
	all := func(status string) (statuses string) {
		for _, name := range names {
			statuses += " " + name + "=" + status
		}
		return statuses[1:]
	}
	const everything = `find /srv -printf '%p %m %u %s %l\n' | sort`
	file, before := withVars("{}", tasks), b.Servers[0].Sh(everything)
	planned := b.succeed(file, dryRun, all("changed"))
	expect.Equal(b.t, b.Servers[0].Sh(everything), before)
	b.succeed(file, forReal, all("changed"))
	b.succeed(file, forReal, all("ok"))
	return planned.log
}

func (b bench) fails(task string, words ...string) {
	b.t.Helper()
	expect.Error(b.t, b.run(withVars("{}", "\n    - {name: t, hosts: node1, "+task+"}"), forReal).err, words...)
}

func TestFileAction(t *testing.T) {
	b := newBench(t)
	b.Servers[0].Sh("cd /srv; mkdir -p old/deep kept; chmod 2775 kept; touch old/deep/f kept/f; ln -s kept to-kept; ln -s gone moved")
	log := b.converges(`
    - {name: folder, hosts: node1, file: {path: /srv/a b/www/, state: directory, mode: "0750", owner: ops}}
    - {name: access, hosts: node1, file: {path: /srv/kept, mode: "0755"}}
    - {name: link, hosts: node1, file: {path: /srv/moved, state: link, target: -kept}}
    - {name: tree, hosts: node1, file: {path: /srv/old, state: absent}}
    - {name: unlink, hosts: node1, file: {path: /srv/to-kept/, state: absent}}`, "folder", "access", "link", "tree", "unlink")
	expect.Contains(t, log, "/srv/a b/www: new folder", "/srv/kept: mode grwxrwxr-x -> -rwxr-xr-x", "/srv/old: remove the folder")
	expect.Equal(t, b.Servers[0].Sh(`cd /srv; find * -printf '%p %m %u %l|\n' | sort | tr -d '\n'`), "a b 755 root |a b/www 750 ops |kept 755 root |kept/f 644 root |moved 777 root -kept|")

	b.fails("file: {path: /srv/kept, state: link, target: x}", "exists and is no link")
	b.fails("file: {path: /srv/kept/f, state: directory}", "exists and is no folder")
	b.fails("file: {path: /srv/nope, mode: '0600'}", "/srv/nope does not exist")
	b.fails(`file: {path: '/home/{{ "" }}', state: absent}`, "kk does not delete /home")
}

func TestLineAndValidate(t *testing.T) {
	b := newBench(t)
	b.Servers[0].Sh(`printf '#Root yes\nPort 22\nRoot yes\nOld 1\nMatch x\n' >/srv/conf; chmod 640 /srv/conf`)
	log := b.converges(`
    - {name: replace, hosts: node1, line: {path: /srv/conf, match: "^#?Root", line: Root no, validate: grep -q "Root no" "$FILE"}}
    - {name: insert, hosts: node1, line: {path: /srv/conf, line: "Text $1 & \\1", before: ^Match}}
    - {name: remove, hosts: node1, line: {path: /srv/conf, match: ^Old, state: absent}}
    - {name: create, hosts: node1, line: {path: /srv/new, line: a, create: true}}`, "replace", "insert", "remove", "create")
	expect.Contains(t, log, "-Root yes\n", "+Root no\n")
	const conf = "Root no\nPort 22\nText $1 & \\1\nMatch x"
	expect.Equal(t, b.Read("/srv/conf")+b.Servers[0].Sh("stat -c %a /srv/conf"), conf+"|-640")

	const refuse = `validate: 'echo "bad: $(tail -n 1 "$FILE")" >&2; false'`
	b.fails("line: {path: /srv/conf, line: more, "+refuse+"}", "the new /srv/conf is not valid", "| bad: more")
	b.fails("template: {content: other, dest: /srv/conf, "+refuse+"}", "| bad: other")
	b.fails("line: {path: /srv/nope, line: a}", "/srv/nope does not exist", "set create")
	expect.Equal(t, b.Read("/srv/conf")+b.Servers[0].Sh("ls -A /srv"), conf+"|-conf\nnew")
}

func TestAFolderIsMirrored(t *testing.T) {
	b := newBench(t)
	for i := range 300 {
		write(t, filepath.Join(b.dir, fmt.Sprintf("site/%d/page%d", i%2, i)), fmt.Sprintln("page", i))
	}
	expect.NoError(t, os.Chmod(filepath.Join(b.dir, "site/1/page1"), 0o751))
	b.Servers[0].Sh(`mkdir -p /srv/site/0 /srv/site/stale/deep /srv/site/mounted; cd /srv/site; mount -t tmpfs tmpfs mounted
touch 0/extra stale/deep/f mounted/kept "$(printf 'new\nline')" ../beside; ln -s /srv link; echo old >0/page0`)
	const task = "\n    - {name: all, hosts: node1, copy: {src: site/, dest: /srv/site, delete: true, mode: preserve}}"
	expect.Contains(t, b.converges(task, "all"), "-old\n+page 0\n", "/srv/site/stale: remove\n", "/srv/site/1/page299: new file")
	expect.Equal(t, b.Servers[0].Sh(`cd /srv; ls . site site/mounted | xargs; ls site/0 | wc -l; stat -c %a site/0 site/0/page0 site/1/page1; cat site/1/page299`),
		".: beside site site: 0 1 mounted site/mounted: kept\n150\n700\n600\n751\npage 299")

	b.Servers[0].Sh("echo 'page X' >/srv/site/0/page8")
	expect.Contains(t, b.converges(task, "all"), "-page X\n+page 8\n")
	b.fails("copy: {src: site, dest: /etc/, delete: true}", "kk does not delete /etc")
}

package pipelinefile_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
)

func withoutLockstep(tasks string) string {
	return strings.Replace(withVars("{}", tasks), "    tasks:", "    lockstep: false\n    tasks:", 1)
}

// Each second task would be thought done, or thought due, if what was seen ahead outlived the task before it.
func TestALookAheadEndsWithAnyChange(t *testing.T) {
	b := newBench(t)
	b.Servers[0].Sh("cd /srv; mkdir real; ln -s real alias; printf a | tee same real/f edited >/dev/null; ln -s same link")
	b.succeed(withVars("{}", `
    - {name: t1, hosts: node1, copy: {content: b, dest: /srv/same}}
    - {name: t2, hosts: node1, copy: {content: b, dest: /srv/link}}
    - {name: t3, hosts: node1, copy: {content: b, dest: /srv/real/f}}
    - {name: t4, hosts: node1, copy: {content: a, dest: /srv/alias/f}}
    - {name: t5, hosts: node1, copy: {content: n, dest: /srv/real/new}}
    - {name: t6, hosts: node1, copy: {content: n, dest: /srv/alias/new}}
    - {name: t7, hosts: node1, command: printf b >/srv/edited}
    - {name: t8, hosts: node1, copy: {content: a, dest: /srv/edited}}
    - {name: t9, hosts: node1, loop: [x, y, x], copy: {content: "n", dest: "/srv/{{ .Item }}"}}
`), forReal, "t1=changed t2=ok t3=changed t4=changed t5=changed t6=ok t7=changed t8=changed t9=changed")
	expect.Equal(t, b.Servers[0].Sh("cd /srv; cat real/f edited x y"), "aann")
}

func TestRoundTripsOfManyTasks(t *testing.T) {
	b := newBench(t)
	b.Delay(0)
	trips := func(file string) int {
		before := b.Relays[0].RoundTrips()
		expect.NoError(t, b.run(file, forReal).err)
		return b.Relays[0].RoundTrips() - before
	}
	tasks := func(n int, action string) (text string) {
		for i := range n {
			text += fmt.Sprintf("\n    - {name: t%d, hosts: node1, %s}", i, strings.ReplaceAll(action, "#", fmt.Sprint(i)))
		}
		return text
	}
	const template = `template: {content: "{{ .Host.Name }}", dest: /srv/#}`
	trips(withVars("{}", tasks(200, template)))
	login := trips(withVars("{}", tasks(1, template)))
	// The exact figures are the benchmark's. These leave room for the login's own overlaps.
	for _, file := range []string{
		withVars("{}", tasks(200, template)),
		withVars("{}", tasks(1, `loop: "{{ until 200 }}", `+strings.Replace(template, "/srv/#", `"/srv/{{ .Item }}"`, 1))),
		withoutLockstep(tasks(60, "command: 'true'")),
	} {
		if more := trips(file) - login; more > 20 {
			t.Errorf("%d more round trips than one task, for\n%.300s", more, file)
		}
	}
}

func TestWithoutLockstep(t *testing.T) {
	b := newBench(t)
	// node1 can end its first task only once node2 is through its last.
	gate := b.Servers[1].Path("/srv/last")
	go func() {
		expect.Eventually(t, "node2 is through", func() bool { _, err := os.Stat(gate); return err == nil })
		b.Servers[0].Sh("touch /srv/go")
	}()
	out := b.succeed(withoutLockstep(`
    - {name: wait, command: '[ "$(uname -n)" = node2 ] || until [ -e /srv/go ]; do sleep 0.02; done'}
    - {name: some, hosts: worker, command: echo out; echo err >&2}
    - {name: count, command: uname -n, readOnly: true, register: name}
    - {name: off, when: false, command: touch /srv/off}
    - {name: use, env: {N: "{{ .Results.name.Stdout }}"}, command: echo "$N" >/srv/name}
    - {name: last, command: touch /srv/last}
`), forReal, "wait=changed,changed some=changed count=ok,ok off=skipped,skipped use=changed,changed last=changed,changed")
	expect.Contains(t, out.log, "node2: m/some: stdout:\nout\n", "node2: m/some: stderr:\nerr\n")
	expect.Equal(t, b.Read("/srv/name")+b.Read("/srv/off"), "node1|node2-|-")
}

func TestWhatIsSentAheadStopsAtAFailure(t *testing.T) {
	b := newBench(t)
	run := func(middle string) (outcome, string) {
		b.Servers[0].Sh("rm -rf /srv/*")
		out := b.run(withoutLockstep(`
    - {name: first, hosts: node1, command: printf 1 >>/srv/log}
    - {name: middle, hosts: node1, `+middle+`}
    - {name: last, hosts: node1, command: printf 3 >>/srv/log}`), forReal)
		return out, out.statuses + " " + b.Read("/srv/log")
	}
	out, seen := run("command: exit 7, rollback: printf r >>/srv/log")
	expect.Equal(t, seen, "first=changed middle=failed 1r|-")
	expect.Error(t, out.err, "m/middle: exit status 7\n  $ exit 7")
	out, seen = run("command: sleep 600, timeout: 200ms")
	expect.Equal(t, seen, "first=changed middle=failed 1|-")
	expect.Error(t, out.err, "m/middle: timed out after 200ms")
	_, seen = run("command: exit 7, ignoreErrors: true")
	expect.Equal(t, seen, "first=changed middle=ok last=changed 13|-")
	_, seen = run("command: printf 2 >>/srv/log; ! mkdir /srv/once, retry: {attempts: 2, delay: 1ms}")
	expect.Equal(t, seen, "first=changed middle=changed last=changed 1223|-")

	b.Servers[0].Sh("rm -rf /srv/*")
	b.succeed(withoutLockstep(`
    - {name: look, hosts: node1, command: "true", readOnly: true}
    - {name: change, hosts: node1, command: touch /srv/log}`), dryRun, "look=ok change=changed")
	expect.Equal(t, b.Read("/srv/log"), "-|-")
}

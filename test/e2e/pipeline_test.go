//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

func examplePipeline(name string) string {
	return filepath.Join(harness.Root(), "examples", name, "pipeline.yaml")
}

func pipelineFile(t *testing.T, l *harness.Lab, tasks string) string {
	return l.File(t, "pipeline.yaml", "apiVersion: kubekeel/v1\nkind: Pipeline\nspec:\n  vars: {text: first}\n  modules:\n  - name: m\n    tasks:"+tasks)
}

// giveBusybox stands in for apt, which has no mirror in the lab.
func giveBusybox(t *testing.T, node string) {
	program, err := os.Open("/bin/busybox")
	if err != nil {
		t.Fatalf("%v; install Debian's busybox", err)
	}
	defer program.Close()
	cmd := harness.Command("ssh", node, "cat >/usr/bin/busybox && chmod 755 /usr/bin/busybox")
	cmd.Stdin = program
	expect.NoError(t, cmd.Run())
}

func TestPipelineRebuildsAWebHost(t *testing.T) {
	l := harness.Up(t, 2)
	hosts := l.Config(t, "roleGroups: {worker: [node1, node2]}")
	web := func(flags ...string) []string {
		return append([]string{"run", "-f", hosts, examplePipeline("web")}, flags...)
	}
	serves := func(node string, port int) {
		t.Helper()
		harness.Eventually(t, node+" to serve its name", func() error {
			page, err := l.TryExec("busybox", "wget", "-qO-", fmt.Sprintf("http://%s:%d/host.txt", harness.Address(node), port))
			if err == nil && page != node {
				err = fmt.Errorf("got %q", page)
			}
			return err
		})
	}
	pid := func(node string) string { return l.SSH(t, node, "systemctl show -P MainPID site") }
	giveBusybox(t, "node1")
	giveBusybox(t, "node2")

	bare := l.Disk(t, "node1")
	l.KK(t, web("--dry-run")...).Expect(t, 0, "+ExecStart=busybox httpd -f -p 8080", "$ systemctl start site")
	expect.Equal(t, l.Disk(t, "node1"), bare)

	l.KK(t, web()...)
	serves("node1", 8080)
	serves("node2", 8080)
	started := pid("node1")
	l.KK(t, web()...).Unchanged(t)

	t.Log("a reinstalled host is rebuilt, and the other left alone")
	l.Do(t, "reimage", "node2")
	giveBusybox(t, "node2")
	l.TryKK(t, web()...).Expect(t, 3, "kk hosts forget")
	l.KK(t, "hosts", "forget", "node2", "-f", hosts)
	l.KK(t, web()...)
	expect.Equal(t, pid("node1"), started)
	l.Do(t, "stop", "node2")
	l.Do(t, "start", "node2")
	serves("node2", 8080)

	t.Log("a bad change stops at the first host")
	l.TryKK(t, web("--set", "port=80")...).Expect(t, 1, "node1: serve/answer")
	serves("node2", 8080)

	t.Log("a run that ends between the write and the restart leaves the restart to the next")
	l.KK(t, web("--set", "port=9090", "--dry-run")...).Expect(t, 0, "$ systemctl restart site")
	l.KK(t, web("--set", "port=9090", "--only", "serve/unit")...)
	l.KK(t, web("--set", "port=9090")...)
	serves("node1", 9090)
	serves("node2", 9090)

	t.Log("a service can be stopped, and one that does not exist is named")
	stop := []string{"run", "-f", hosts, pipelineFile(t, l, "\n    - {name: stop, service: {name: site, state: stopped, enabled: false}}")}
	l.KK(t, stop...)
	expect.Equal(t, l.SSH(t, "node1", "systemctl is-active site; systemctl is-enabled site; true"), "inactive\ndisabled")
	l.KK(t, stop...).Unchanged(t)
	l.TryKK(t, "run", "-f", hosts, pipelineFile(t, l, "\n    - {name: start, service: {name: nope, state: running}}")).Expect(t, 1, "nope.service not found")
}

// labHelm returns the helm program of the lab's artifact.
func labHelm(t *testing.T) string {
	bundle, err := artifact.Open(harness.Artifact(t))
	expect.NoError(t, err)
	defer bundle.Close()
	versions, err := bundle.Versions(config.DefaultKubernetesVersion)
	expect.NoError(t, err)
	file, err := bundle.File(artifact.Item{Kind: artifact.KindProgram, Name: "helm", Version: versions.Helm, Arch: runtime.GOARCH})
	expect.NoError(t, err)
	r, err := file.Open()
	expect.NoError(t, err)
	defer r.Close()
	program, err := io.ReadAll(r)
	expect.NoError(t, err)
	return string(program)
}

func TestPipelineOnACluster(t *testing.T) {
	l := harness.Up(t, 1)
	hosts := l.Config(t, "")
	l.Create(t, hosts)

	t.Run("a manifest is rendered and applied", func(t *testing.T) {
		const greeting = `it's "$(quoted)": {{ yes }}`
		app := func(flags ...string) harness.Run {
			return l.KK(t, append([]string{"run", "-f", hosts, examplePipeline("app"), "--set", "image=" + harness.Busybox, "--set", "greeting=" + greeting}, flags...)...)
		}
		app("--dry-run").Expect(t, 0, "+  replicas: 2")
		expect.Lacks(t, l.Kubectl(t, "get", "namespaces"), "hello")
		app()
		expect.Equal(t, l.Kubectl(t, "exec", "-n", "hello", "deployment/hello", "--", "wget", "-qO-", "127.0.0.1:8080"), greeting)
		app().Unchanged(t)
		app("--dry-run", "--set", "replicas=1").Expect(t, 0, "-  replicas: 2\n+  replicas: 1\n")
	})

	t.Run("a ConfigMap shows no secret, new or old", func(t *testing.T) {
		apply := func(password, value string) string {
			l.File(t, "pw", password)
			return l.KK(t, "run", "-f", hosts, "--set", "text=${file:pw}", pipelineFile(t, l, `
    - {name: apply, kubectl: {apply: "{apiVersion: v1, kind: ConfigMap, metadata: {name: login}, data: {login: '`+value+`'}}"}}`)).Stdout
		}
		said := apply("first-password", "{{ .Vars.text }}") + apply("second-password", "{{ upper .Vars.text }}") + apply("third-password", "none")
		expect.Lacks(t, strings.ToLower(said), "-password")
		expect.Contains(t, apply("third-password", "open"), "-  login: none")
	})

	t.Run("kubectl runs on the master for each host", func(t *testing.T) {
		l.KK(t, "run", "-f", hosts, pipelineFile(t, l, `
    - {name: label, hosts: all, kubectl: {args: [label, node, "{{ .Host.Name }}", "note={{ .Vars.text }}"]}}`))
		expect.Equal(t, l.Kubectl(t, "get", "nodes", "-l", "note=first", "-o", "name"), "node/node1")
	})

	t.Run("a chart's folder is installed and upgraded", func(t *testing.T) {
		l.File(t, "chart/Chart.yaml", "{apiVersion: v2, name: note, version: 1.0.0}")
		l.File(t, "chart/templates/note.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: note}\ndata: {values: {{ toJson .Values | quote }}}\n")
		l.File(t, "helm", labHelm(t))
		run := []string{"run", "-f", hosts, pipelineFile(t, l, `
    - {name: helm, hosts: first-master, copy: {src: helm, dest: /usr/local/bin/, mode: "0755"}}
    - {name: note, helm: {release: note, chart: chart, namespace: notes, values: {text: "{{ .Vars.text }}", count: "{{ add 1 2 }}"}}}`)}
		values := func() string {
			return l.Kubectl(t, "get", "-n", "notes", "configmap/note", "-o", "jsonpath={.data.values}")
		}
		l.TryKK(t, append(run, "--skip", "m/helm")...).Expect(t, 1, "the master has no helm")
		l.KK(t, run...)
		expect.Equal(t, values(), `{"count":3,"text":"first"}`)
		l.KK(t, run...).Unchanged(t)
		l.KK(t, append(run, "--set", "text=no")...)
		expect.Equal(t, values(), `{"count":3,"text":"no"}`)
	})
}

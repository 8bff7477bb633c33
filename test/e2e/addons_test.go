//go:build e2e

package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

const (
	addonRepo = "https://charts.example.org"
	addonURL  = "https://files.example.org/note.yaml"

	addonsSpec = `addons:
- name: site
  namespace: web
  preInstall: [{name: count, bash: "echo before >>/root/hooks"}]
  postInstall: [{name: count, bash: "kubectl --kubeconfig /etc/kubernetes/admin.conf get -n web deploy -o name >>/root/hooks"}]
  sources:
    chart: {path: charts, name: site, valuesFile: values.yaml, values: [name=world], wait: true}
- name: widgets
  namespace: shop
  retries: 1
  sources:
    yaml: {path: [widgets, "` + addonURL + `"], values: {colour: red}}
- name: copy
  sources:
    chart: {repo: "` + addonRepo + `", name: site, version: 0.1.0}`

	addonDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec:
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata: {labels: {app: {{ .Release.Name }}}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
      - name: web
        image: ` + harness.Busybox + `
        command: [sleep, infinity]
        env: [{name: TEXT, value: "{{ .Values.greeting }} {{ .Values.name }}"}]
`
	// The Widget comes before its definition.
	addonWidgets = `apiVersion: example.org/v1
kind: Widget
metadata: {name: first}
spec: {colour: {{ .colour }}}
---
apiVersion: v1
kind: Secret
metadata: {name: token, namespace: default}
stringData: {token: s3cr3t-text}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.org}
spec:
  group: example.org
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties: {spec: {type: object, properties: {colour: {type: string, enum: [red, blue]}}}}
`
)

// downloadedAddons writes the artifact that an export would make of the add-ons' URLs.
func downloadedAddons(t *testing.T, chartFolder string) string {
	chart, err := kube.LocalChart(chartFolder)
	expect.NoError(t, err)
	packed, err := chart.ReadAll()
	expect.NoError(t, err)
	b := artifact.NewBuilder(t.TempDir())
	defer b.Close()
	expect.NoError(t, b.AddFile(artifact.RepoChart(config.Chart{Repo: addonRepo, Name: "site", Version: "0.1.0"}), bytes.NewReader(packed)))
	expect.NoError(t, b.AddFile(artifact.URLFile(addonURL), strings.NewReader("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: note}\n")))
	f, err := os.Create(filepath.Join(t.TempDir(), "addons.tar"))
	expect.NoError(t, err)
	defer f.Close()
	_, err = b.WriteTo(f)
	expect.NoError(t, err)
	return f.Name()
}

func TestAddonsAreAppliedOnceAndNotAgain(t *testing.T) {
	l := harness.Up(t, 1)
	chart := filepath.Dir(l.File(t, "charts/site/Chart.yaml", "apiVersion: v2\nname: site\nversion: 0.1.0\n"))
	l.File(t, "charts/site/templates/site.yaml", addonDeployment)
	l.File(t, "values.yaml", "greeting: hello\nname: overridden\n")
	l.File(t, "widgets/all.yaml", addonWidgets)
	downloads := downloadedAddons(t, chart)
	deploy := func(spec string, args ...string) harness.Run {
		return l.TryKK(t, append([]string{"deploy", "-f", l.Config(t, spec), "-a", harness.Artifact(t), "-a", downloads}, args...)...)
	}
	text := func() string {
		return l.Kubectl(t, "get", "-n", "web", "deployment/site", "-o", "jsonpath={..env[0].value}, {.status.readyReplicas} ready")
	}
	colour := func() string {
		return l.Kubectl(t, "get", "-n", "shop", "widget/first", "-o", "jsonpath={.spec.colour}")
	}
	revisions := func() string {
		return l.Kubectl(t, "get", "secrets", "-A", "-l", "owner=helm", "-o", "jsonpath={range .items[*]}{.metadata.labels.name}:{.metadata.labels.version} {end}")
	}

	file := l.Config(t, addonsSpec)
	first := l.Create(t, file, "-a", downloads)
	expect.Lacks(t, first.Stdout+first.Stderr, "s3cr3t-text")
	expect.Equal(t, text(), "hello world, 1 ready")
	expect.Equal(t, colour(), "red")
	l.Kubectl(t, "get", "-n", "shop", "configmap/note")

	l.Create(t, file, "-a", downloads).Unchanged(t)
	expect.Equal(t, revisions(), "copy:1 site:1")
	expect.Equal(t, l.SSH(t, "node1", "cat /root/hooks"), "before\ndeployment.apps/site")

	edited := strings.NewReplacer("name=world", "name=again", "colour: red", "colour: blue").Replace(addonsSpec)
	deploy(edited, "widgets", "--dry-run", "--exit-code").Expect(t, 5, "+  colour: blue")
	expect.Equal(t, colour(), "red")
	deploy(edited, "widgets").Expect(t, 0)
	expect.Equal(t, colour(), "blue")
	expect.Equal(t, revisions(), "copy:1 site:1")
	deploy(edited, "site").Expect(t, 0)
	expect.Equal(t, text(), "hello again, 1 ready")

	deploy(strings.Replace(addonsSpec, "colour: red", "colour: green", 1), "widgets").Expect(t, 1, `Unsupported value: "green"`, `"attempts":2`)
	l.File(t, "widgets/broken.yaml", "kind: [")
	deploy(addonsSpec).Expect(t, 2, "add-on widgets", "broken.yaml")
	expect.Equal(t, revisions(), "copy:1 site:1 site:2")
}

package kube

import (
	"os"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
)

// In testdata, web.json is what an API server made of web.yaml, and
// web-edited.json the same after kubectl patch added to its nodeSelector.
func snapshot(t *testing.T, name string) (Snapshot, string) {
	live, err := os.ReadFile("testdata/" + name)
	expect.NoError(t, err)
	s, err := decodeList[stored](live)
	expect.NoError(t, err)
	text, err := os.ReadFile("testdata/web.yaml")
	expect.NoError(t, err)
	return s, string(text)
}

func TestInForce(t *testing.T) {
	s, text := snapshot(t, "web.json")
	expect.Equal(t, s.inForce([]byte(text), "kubekeel"), true)
	expect.Equal(t, s.inForce([]byte(text), "kubekeel-addon"), false)
	expect.Equal(t, Snapshot{}.inForce([]byte(text), "kubekeel"), false)
	edited, _ := snapshot(t, "web-edited.json")
	expect.Equal(t, edited.inForce([]byte(text), "kubekeel"), false)
}

func TestAChangedManifestIsNotInForce(t *testing.T) {
	s, text := snapshot(t, "web.json")
	for _, edit := range [][2]string{
		{"web:1", "web:2"},
		{"replicas: 0", `replicas: "0"`},
		{"  replicas: 0\n", ""},
		{"  replicas: 0\n", "  replicas: 0\n  paused: true\n"},
		{"  labels: {app: web}\n  finalizers: [example.com/keep]\n", ""},
		{"example.com/keep", "example.com/other"},
		{", zone: a", ""},
		{"[-a, -b]", "[-b, -a]"},
		{"[-a, -b]", "[-a]"},
		{`, {name: B, value: "2"}`, ""},
		{`{name: A, value: "1"}, {name: B, value: "2"}`, `{name: B, value: "2"}, {name: A, value: "1"}`},
		{"[{containerPort: 80}]", "[]"},
		{"namespace: default", "namespace: other"},
		{"apps/v1", "apps/v2"},
		{"apiVersion", "kind: Service\nmetadata: {name: web}\n---\napiVersion"},
	} {
		if s.inForce([]byte(strings.Replace(text, edit[0], edit[1], 1)), "kubekeel") {
			t.Errorf("in force with %q in place of %q", edit[1], edit[0])
		}
	}
}

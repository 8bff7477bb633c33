package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
)

func versions(t *testing.T, list string) []config.Version {
	var all []config.Version
	for _, text := range strings.Fields(list) {
		v, err := config.ParseVersion(text)
		expect.NoError(t, err)
		all = append(all, v)
	}
	return all
}

func TestRoute(t *testing.T) {
	for _, c := range []struct{ name, oldestNewestTarget, offered, want string }{
		{"a patch", "1.34.1 1.34.1 1.34.3", "1.34.3", "[v1.34.3]"},
		{"nothing to do", "1.34.3 1.34.3 1.34.3", "1.34.3", "[v1.34.3]"},
		{"each minor's newest", "1.31.4 1.31.4 1.34.3", "1.32.1 1.32.9 1.33.4 1.34.3 1.35.0", "[v1.32.9 v1.33.4 v1.34.3]"},
		{"a hop that has begun", "1.32.1 1.33.4 1.34.3", "1.33.1 1.33.4 1.34.3", "[v1.33.4 v1.34.3]"},
		{"a worker left behind", "1.31.4 1.34.3 1.34.3", "1.34.3", "[v1.34.3]"},
		{"missing minors", "1.31.4 1.31.4 1.34.3", "1.34.3", "lacks a release of v1.32 and v1.33"},
		{"only an older patch of a begun hop", "1.32.1 1.33.4 1.34.3", "1.33.1 1.34.3", "lacks a release of v1.33"},
		{"a later patch in place of the broken one", "1.34.3 1.34.3 1.36.8", "1.35.0 1.35.12 1.36.8", "[v1.35.12 v1.36.8]"},
		{"only the broken one on the way", "1.34.3 1.34.3 1.36.8", "1.35.0 1.36.8", "kubeadm v1.35.0 cannot finish"},
		{"to the broken one", "1.34.3 1.34.3 1.35.0", "1.35.0", "kubeadm v1.35.0 cannot finish"},
		{"at the broken one", "1.35.0 1.35.0 1.35.0", "1.35.0", "[v1.35.0]"},
		{"a downgrade", "1.33.4 1.34.3 1.34.2", "1.34.2", "does not downgrade"},
	} {
		t.Run(c.name, func(t *testing.T) {
			v := versions(t, c.oldestNewestTarget)
			hops, err := route(v[0], v[1], v[2], versions(t, c.offered))
			expect.Contains(t, fmt.Sprint(hops, err), c.want)
			expect.Equal(t, err == nil, strings.HasPrefix(c.want, "["))
		})
	}
}

func TestEtcdSteps(t *testing.T) {
	for step, want := range map[string]string{
		"3.5.21 3.5.32": "<nil>",
		"3.5.32 3.6.11": "<nil>",
		"3.5.21 3.6.11": "must be at v3.5.32",
		"3.6.5 3.7.0":   "must be at v3.6.11",
		"3.5.36 3.7.0":  "cannot skip a minor",
	} {
		v := versions(t, step)
		expect.Contains(t, fmt.Sprint(checkEtcdStep(v[0], v[1], "v1.33.4")), want)
	}
}

func TestNothingGoesBack(t *testing.T) {
	running := artifact.Versions{Kubernetes: "v1.33.4", Etcd: "3.6.17-0", Containerd: "v2.1.0", MetalLB: "0.16.1"}
	offered := artifact.Versions{Kubernetes: "v1.34.3", Etcd: "3.6.5-0", Containerd: "v2.2.0"}
	expect.Equal(t, forward(running, offered), artifact.Versions{Kubernetes: "v1.34.3", Etcd: "3.6.17-0", Containerd: "v2.2.0", MetalLB: "0.16.1"})
}

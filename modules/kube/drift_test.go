package kube

import (
	"fmt"
	"testing"

	"github.com/kubekeel/kubekeel/modules/kube/manifest"
)

func TestWhichObjectsOfAReleaseMayBeAmiss(t *testing.T) {
	const wanted = "{kind: Deployment, metadata: {name: a, labels: }, spec: {replicas: 2, ports: [{port: 80}], volumes: []}}"
	live := func(replicas int, managers string) []byte {
		return fmt.Appendf(nil, `{"kind":"Deployment","metadata":{"name":"a","managedFields":[{"manager":"helm"}%s]},"spec":{"replicas":%d,"ports":[{"port":80,"protocol":"TCP"}]}}`, managers, replicas)
	}
	for name, c := range map[string]struct {
		kind  string
		live  []byte
		amiss bool
	}{
		"with the server's defaults": {live: live(2, "")},
		"deleted":                    {amiss: true},
		"a job that has ended":       {kind: "Job"},
		"scaled by hand":             {live: live(0, `,{"manager":"kubectl","subresource":"scale"},{"manager":"kube-controller-manager","subresource":"status"}`), amiss: true},
		"scaled by an autoscaler":    {live: live(5, `,{"manager":"kube-controller-manager","subresource":"scale"}`)},
	} {
		if got := mayBeAmiss(manifest.Object{Kind: c.kind}, []byte(wanted), c.live); got != c.amiss {
			t.Errorf("%s: mayBeAmiss is %t", name, got)
		}
	}
}

package containerd

import (
	"cmp"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/fleet"
	"github.com/kubekeel/kubekeel/test/golden"
	"github.com/kubekeel/kubekeel/test/scene"
	"github.com/kubekeel/kubekeel/test/sshd"
)

func TestFiles(t *testing.T) {
	for name, tc := range map[string]struct {
		sections, version string
		unprivileged      bool
	}{
		"default":      {version: "v2.3.4"},
		"unprivileged": {unprivileged: true},
		"registries": {sections: `registry:
  privateRegistry: images.example:5000/k8s
  containerdDataDir: /data/containerd
  registryMirrors: [https://hub.example, "http://203.0.113.5:5000"]
  insecureRegistries: [old.example]
  remoteMirrors: {quay.io: {endpoint: https://images.example:5000}}
  auths:
    docker.io: {username: me, password: 'a"b\c'}
    images.example:5000/k8s: {username: ops, password: "007", caFile: ca.pem, certFile: me.pem, keyFile: me-key.pem}
    folder.example: {certsPath: certs}
    plain.example: {plainHTTP: true}`},
	} {
		t.Run(name, func(t *testing.T) {
			s := plan.Cluster{Spec: cluster.Spec{Cluster: *golden.Cluster(t, tc.sections, "ca.pem", "me.pem", "me-key.pem", "certs/root.crt", "certs/me.cert", "certs/me.key")}}
			s.Versions = golden.Versions
			trust, err := registryFiles(s.Registry, nil)
			expect.NoError(t, err)
			files := configFiles(s, cmp.Or(tc.version, "2.2.10"), survey.Host{Unprivileged: tc.unprivileged})
			golden.Files(t, name+".txt", append(files, trust...)...)
			for _, f := range trust {
				text, err := f.Source.ReadAll()
				expect.NoError(t, err)
				if strings.Contains(string(text), "Authorization") && (!f.Secret || f.Mode != 0o600) {
					t.Errorf("%s shows a login", f.Dest)
				}
			}
		})
	}
}

func TestAnOldLoginStaysOutOfTheDiff(t *testing.T) {
	const released = `[plugins."io.containerd.cri.v1.images".registry.configs."registry.example".auth]\npassword = "hunter2"\n`
	for old, shown := range map[string]bool{released: false, `version = 2\n`: true} {
		h := fleet.Start(t, 1, sshd.Options{Setup: "mkdir -p /etc/containerd && printf '" + old + "' >" + configPath}).Runtime().Host("node1")
		expect.NoError(t, h.Connect(t.Context()))
		change, err := planHidingLogins(t.Context(), h, configFiles(scene.New(t, "").Undecided(), "2.2.10", survey.Host{}))
		expect.NoError(t, err)
		expect.Lacks(t, change.Diff, "hunter2")
		expect.Equal(t, strings.Contains(change.Diff, "+version = 3"), shown)
	}
}

package containerd

import (
	"fmt"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
)

func TestParseForeign(t *testing.T) {
	for name, tc := range map[string]struct {
		text string
		want Foreign
	}{
		"stopped": {"config /etc/c.toml\nctr\n", Foreign{HasCtr: true, Config: "/etc/c.toml"}},
		"1.x": {`config /etc/c.toml
ctr
version 1.6.20~ds1
cri
---
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "registry.k8s.io/pause:3.6"
  cni = {bin_dir = "/usr/lib/cni", conf_dir = "/etc/cni/net.d"}
  [plugins."io.containerd.grpc.v1.cri".containerd]
    default_runtime_name = "nvidia"
    runtimes.runc.options.SystemdCgroup = true
    runtimes.nvidia.options.SystemdCgroup = false
`, Foreign{
			HasCtr: true, Version: "1.6.20~ds1", CRI: true, Config: "/etc/c.toml",
			Sandbox: "registry.k8s.io/pause:3.6", PluginDirs: []string{"/usr/lib/cni"}, NetworkDir: "/etc/cni/net.d",
		}},
		"2.x": {`ctr
stale
version v2.1.4
---
[plugins.'io.containerd.cri.v1.images'.pinned_images]
  sandbox = 'registry.k8s.io/pause:3.10'
[plugins.'io.containerd.cri.v1.runtime']
  restrict_oom_score_adj = true
  cni = {bin_dir = '', bin_dirs = ['/opt/cni/bin'], conf_dir = '/etc/cni/net.d'}
  containerd = {default_runtime_name = 'runc', runtimes.runc.options.SystemdCgroup = true}
[plugins.'io.containerd.grpc.v1.cri']
  disable_tcp_service = true
`, Foreign{
			HasCtr: true, Version: "2.1.4", Stale: true, SystemdCgroup: true, RestrictOOM: true,
			Sandbox: "registry.k8s.io/pause:3.10", PluginDirs: []string{"/opt/cni/bin"}, NetworkDir: "/etc/cni/net.d",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := parseForeign(tc.text)
			expect.NoError(t, err)
			expect.Equal(t, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", tc.want))
		})
	}
	_, err := parseForeign("ctr\n---\n[plugins")
	expect.Error(t, err, "containerd config dump")
}

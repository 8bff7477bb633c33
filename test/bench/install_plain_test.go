//go:build bench

package bench

import (
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

// unpack lays out, for the plain script, what the cluster's master needs and no
// more. That is not timed: the script starts from loose files, and checks no hash.
func unpack(t *testing.T, c *config.Cluster) (folder string) {
	// Short, since ssh's control sockets go here.
	folder, err := os.MkdirTemp("", "plain")
	expect.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(folder) })
	put := func(name string, r io.Reader) {
		name = filepath.Join(folder, name)
		expect.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		f, err := os.OpenFile(name, os.O_CREATE|os.O_WRONLY, 0o755)
		expect.NoError(t, err)
		_, err = io.Copy(f, r)
		expect.NoError(t, err)
		expect.NoError(t, f.Close())
	}

	bundle, err := artifact.Open(harness.Artifact(t))
	expect.NoError(t, err)
	defer bundle.Close()
	v, err := bundle.Versions("")
	expect.NoError(t, err)
	var images []artifact.Image
	for _, item := range append(artifact.Needs(c, v, c.Hosts[0], "amd64"), bundle.Extras("amd64")...) {
		if item.Kind == artifact.KindImage {
			image, err := bundle.Image(item)
			expect.NoError(t, err)
			images = append(images, image)
			continue
		}
		file, err := bundle.File(item)
		expect.NoError(t, err)
		r, err := file.Open()
		expect.NoError(t, err)
		put(path.Join("root", cluster.ProgramPath(item.Name)), r)
		r.Close()
	}
	archive, _ := artifact.Archive(images...)
	put("images.tar", archive)
	for name, text := range plainFiles(v) {
		put(path.Join("root", name), strings.NewReader(text))
	}
	return folder
}

func plainFiles(v artifact.Versions) map[string]string {
	return map[string]string{
		"etc/systemd/system/containerd.service": `[Service]
Type=notify
ExecStart=/usr/local/bin/containerd
Delegate=yes
KillMode=process
[Install]
WantedBy=multi-user.target
`,
		"etc/systemd/system/kubelet.service": `[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/local/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS
Restart=always
[Install]
WantedBy=multi-user.target
`,
		"etc/containerd/config.toml": fmt.Sprintf(`version = 3
plugins."io.containerd.cri.v1.images".pinned_images.sandbox = %q
[plugins."io.containerd.cri.v1.runtime"]
restrict_oom_score_adj = true
containerd.runtimes.runc = {runtime_type = "io.containerd.runc.v2", options = {SystemdCgroup = true}}
`, v.PauseImage()),
		// CoreDNS does not start without an upstream, and the lab's hosts have none.
		"etc/pods-resolv.conf": "nameserver " + harness.Address("node1") + "\n",
		"etc/bridge.json": `{"cniVersion": "1.0.0", "name": "pods", "plugins": [
{"type": "bridge", "isDefaultGateway": true, "ipam": {"type": "host-local", "subnet": "RANGE"}}]}
`,
		"etc/kubeadm.yaml": fmt.Sprintf(`apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: %s
controlPlaneEndpoint: lb.kubesphere.local:6443
networking: {podSubnet: 10.233.64.0/18, serviceSubnet: 10.233.0.0/18}
etcd: {local: {imageTag: %s}}
dns: {imageTag: %s}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
resolvConf: /etc/pods-resolv.conf
failCgroupV1: false
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: nftables
conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
`, v.Kubernetes, v.Etcd, v.CoreDNS),
	}
}

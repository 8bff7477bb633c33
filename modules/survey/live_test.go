package survey

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/fleet"
	"github.com/kubekeel/kubekeel/test/sshd"
)

func TestNewerStoredSettingsAreRefused(t *testing.T) {
	stored := kube.ConfigMap{Data: map[string]string{"format": "3"}}
	stored.Metadata.Name = "kubekeel"
	_, err := parseLive(nil, []kube.ConfigMap{stored})
	expect.Error(t, err, `format "3"`, "A newer kk")
}

// The released kk wrote the files in testdata/format1, in TestAClusterOfTheRelease. They are never written again.
func sample(t *testing.T, name string) []byte {
	content, err := os.ReadFile("testdata/format1/" + name)
	expect.NoError(t, err)
	return content
}

func TestStoredSettingsOfFormat1Open(t *testing.T) {
	var stored struct{ Items []kube.ConfigMap }
	expect.NoError(t, json.Unmarshal(sample(t, "configmaps.json"), &stored))
	live, err := parseLive(nil, stored.Items)
	expect.NoError(t, err)
	expect.Equal(t, live.Applied.Images(), Images{Repository: "registry.k8s.io", Version: "v1.33.4"})
	expect.Contains(t, live.Applied.Kubelet, "kind: KubeletConfiguration")
	expect.Equal(t, ProxyModeIn(live.Applied.Proxy), config.ProxyNFTables)
}

func TestARecordOfFormat1Opens(t *testing.T) {
	options := sshd.Options{Files: map[string]string{"record": string(sample(t, "record.tar.gz"))}, Setup: "tar -xzf /mnt/sshd/record -C /var/lib"}
	h := fleet.Start(t, 1, options).Runtime().Host("node1")
	expect.NoError(t, h.Connect(t.Context()))
	r, err := readRecord(t.Context(), h)
	expect.NoError(t, err)
	expect.Equal(t, fmt.Sprint(r.Cluster, " ", r.Phase, " ", r.Versions.Kubernetes, " ", r.Network, " ", r.RanKubeadm), "lab joined v1.33.4 bridge true")
	installed, err := h.Conn().Installed(t.Context(), kube.Scope)
	expect.NoError(t, err)
	expect.Contains(t, strings.Join(installed, " "), "/usr/local/bin/kubelet", "/etc/etcd.env")
}

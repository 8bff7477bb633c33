package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

const encryptionFlag = "encryption-provider-config"

// dropsEncryption goes by the manifests, since the flag may have been put there by hand. It picks one control plane.
func (t Trial) dropsEncryption(h *runtime.Host) bool {
	if t.want.KeepsSettings() || cluster.Flag(t.want.Kubernetes.APIServerArgs, encryptionFlag) != "" {
		return false
	}
	for _, master := range t.want.HostsWith(config.RoleControlPlane) {
		if t.want.Found.IsMember(master.Name) && t.encryptionOn(master.Name) != "" {
			return master.Name == h.Name
		}
	}
	return false
}

func (t Trial) encryptionOn(host string) string {
	has := cluster.Flag(t.want.Found.Host(host).APIFlags, encryptionFlag)
	if t.want.Live != nil {
		has = cmp.Or(has, cluster.Flag(t.want.Live.APIServerArgs, encryptionFlag))
	}
	return has
}

var countScript = sh.Read(scripts, "count-encrypted")

// refuseEncrypted lets the flag go only when etcd holds nothing that needs it.
func (t Trial) refuseEncrypted(ctx context.Context, h *runtime.Host) error {
	hosts, err := etcd.Hosts(t.want.Spec).Where(t.now.IsMember)(ctx, h.Runtime())
	if len(hosts) == 0 {
		return cmp.Or(err, errors.New("no host of etcd answers, so kk cannot tell whether its data is encrypted"))
	}
	prefix := path.Join("/", cmp.Or(cluster.Flag(t.want.Kubernetes.APIServerArgs, "etcd-prefix"), "registry")) + "/"
	line := etcd.Command(t.want.Spec, hosts[0].Host, "--command-timeout="+deadline.Seconds(ctx, 2*time.Minute), "get", "--prefix", "--print-value-only", prefix)
	out, err := hosts[0].Run(ctx, remote.Command{Script: countScript, Args: line})
	if count := strings.TrimSpace(string(out.Stdout)); err == nil && count != "0" {
		return refusal.Input(fmt.Sprintf("Keep %s=%s in kubernetes.apiserverArgs. To stop encrypting, first make identity the first provider in that file, "+
			"restart the API servers, and write every Secret again.", encryptionFlag, t.encryptionOn(h.Name)),
			"the file lacks %s, and etcd holds %s objects that cannot be read without it", encryptionFlag, count)
	}
	return err
}

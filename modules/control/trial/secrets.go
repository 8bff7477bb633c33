package trial

import (
	"context"
	"fmt"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/encryption"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// dropsEncryption picks one control plane, if the file has lost the user's own keys.
func (t Trial) dropsEncryption(h *runtime.Host) bool {
	isNamed := cluster.Flag(t.want.Kubernetes.APIServerArgs, cluster.EncryptionFlag) != ""
	if t.want.KeepsSettings() || isNamed || t.want.EncryptionInUse() == "" || t.want.HasOwnKeys() {
		return false
	}
	for _, master := range t.want.HostsWith(config.RoleControlPlane) {
		if t.want.Found.IsMember(master.Name) {
			return master.Name == h.Name
		}
	}
	return false
}

// refuseEncrypted lets the flag go only when etcd holds nothing that needs it.
func (t Trial) refuseEncrypted(ctx context.Context, h *runtime.Host) error {
	census, err := encryption.Count(ctx, t.want, h.Runtime(), "")
	if count := census.Encrypted(); err == nil && count > 0 {
		return refusal.Input(fmt.Sprintf("Keep %s=%s in kubernetes.apiserverArgs. To stop encrypting, first make identity the first provider in that file, "+
			"restart the API servers, and write every Secret again.", cluster.EncryptionFlag, t.want.EncryptionInUse()),
			"the file lacks %s, and etcd holds %d objects that cannot be read without it", cluster.EncryptionFlag, count)
	}
	return err
}

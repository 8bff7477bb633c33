package backup

import (
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/encryption"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/refusal"
)

// Fits refuses a Cluster file that describes another cluster than the saved one.
func (f *File) Fits(spec cluster.Spec) error {
	if err := refuseExternal(spec); err != nil {
		return err
	}
	wanted := describe(spec)
	var errs []error
	for _, setting := range []struct{ name, saved, wanted string }{
		{"metadata.name", f.Cluster, wanted.Cluster},
		{"kubernetes.version", f.Versions.Kubernetes, spec.Kubernetes.Version},
		{"etcd.type", string(f.EtcdType), string(wanted.EtcdType)},
		{"controlPlaneEndpoint's domain and port", f.Endpoint, wanted.Endpoint},
		{"kubernetes.dnsDomain", f.DNSDomain, wanted.DNSDomain},
		{"network.plugin", f.Network, wanted.Network},
		{"network.kubePodsCIDR", f.Pods, wanted.Pods},
		{"network.kubeServiceCIDR", f.Services, wanted.Services},
	} {
		if setting.wanted != "" && setting.saved != setting.wanted {
			errs = append(errs, refusal.Input("Put the backup's value in the file, or give that cluster's own backup.",
				"%s is %s in the backup, and %s in the file", setting.name, report.Printable(setting.saved), setting.wanted))
		}
	}
	switch keys := f.key(encryptionName); {
	case keys == nil:
	case encryption.IsOwn(keys) && encryptionIn(spec) == "":
		errs = append(errs, refusal.Input("Set it to true. You can turn it off after the restore.", "the backup's Secrets are encrypted, and the file lacks kubernetes.encryptSecrets"))
	case !encryption.IsOwn(keys) && cluster.Flag(spec.Kubernetes.APIServerArgs, cluster.EncryptionFlag) == "":
		errs = append(errs, refusal.Input("Put it back in kubernetes.apiserverArgs; kk writes the saved config to that path.",
			"the backup's Secrets are encrypted, and the file lacks %s", cluster.EncryptionFlag))
	}
	return errors.Join(errs...)
}

// Saved returns what the plan of a restore needs to know.
func (f *File) Saved() plan.Saved {
	return plan.Saved{
		Versions: f.Versions, Hardened: f.Hardened, LocalVolumes: f.LocalVolumes, Created: f.Created, Revision: f.Revision, Inherited: f.Inherited,
		Undoes: f.undoes, CA: fmt.Sprintf("%x", sha256.Sum256(f.key(caName))),
	}
}

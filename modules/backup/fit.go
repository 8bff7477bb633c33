package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
)

// Fits refuses a Cluster file that describes another cluster than the saved one.
func (f *File) Fits(s *cluster.State) error {
	if err := refuseExternal(s); err != nil {
		return err
	}
	wanted := describe(s)
	var errs []error
	for _, setting := range []struct{ name, saved, wanted string }{
		{"metadata.name", f.Cluster, wanted.Cluster},
		{"kubernetes.version", f.Versions.Kubernetes, s.Kubernetes.Version},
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
	if f.key(encryptionName) != nil && !slices.ContainsFunc(placesIn(s), func(p place) bool { return p.name == encryptionName }) {
		errs = append(errs, refusal.Input("Put it back in kubernetes.apiserverArgs; kk writes the saved config to that path.",
			"the backup's Secrets are encrypted, and the file lacks %s", encryptionFlag))
	}
	return errors.Join(errs...)
}

// judge refuses hosts on which the restored cluster could not be the only one, or could not run.
func (r *Restore) judge(ctx context.Context, rt *runtime.Runtime) error {
	s, saved := r.s, r.file.Versions
	var errs []error
	for _, h := range rt.Hosts() {
		switch host := s.Host(h); {
		case !host.Seen && s.HoldsState(h):
			errs = append(errs, refusal.New("Bring it back, or take it out of the file and keep it off until it is wiped. No flag skips this check.",
				"%s did not answer, and may still run the cluster that is to be replaced", h.Name))
		case s.IsMember(h) && (host.Versions.Kubernetes != saved.Kubernetes || s.HoldsState(h) && host.Versions.Etcd != saved.Etcd):
			errs = append(errs, refusal.New("Save the present state with kk etcd backup if you can, run kk delete cluster, then run the same command again.",
				"%s has %s, and the backup is of %s", h.Name, releases(host.Versions.Kubernetes, host.Versions.Etcd), releases(saved.Kubernetes, saved.Etcd)))
		}
	}
	if errs != nil {
		return errors.Join(errs...)
	}
	report.Infof(ctx, "The backup is of %s, at revision %d.", r.file.Created.Format("2006-01-02 15:04:05 MST"), r.file.Revision)
	s.Hardened, s.Storage.Local = r.file.Hardened, s.Storage.Local || r.file.LocalVolumes
	s.Reseed(rt, saved)
	s.Rebuilds = func(h *runtime.Host) bool { return !r.stays(h) }
	return nil
}

func releases(kubernetes, etcd string) string {
	return fmt.Sprintf("Kubernetes %s with etcd %s", kubernetes, etcd)
}

package plan

import (
	"cmp"
	"strings"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// EncryptionInUse returns the file of keys that an API server runs with, or "". The manifests
// come first, since the flag may have been put there by hand, or by a run that was cut off.
func (c Cluster) EncryptionInUse() string {
	for _, h := range c.HostsWith(config.RoleControlPlane) {
		if path := cluster.Flag(c.Found.Host(h.Name).APIFlags, cluster.EncryptionFlag); path != "" && c.Found.IsMember(h.Name) {
			return path
		}
	}
	if c.Live == nil {
		return ""
	}
	return cluster.Flag(c.Live.APIServerArgs, cluster.EncryptionFlag)
}

// HasOwnKeys reports whether an API server runs with the keys that kk has made.
func (c Cluster) HasOwnKeys() bool { return c.EncryptionInUse() == cluster.EncryptionPath }

// Decrypts reports whether the file no longer wants those.
func (c Cluster) Decrypts() bool {
	return c.HasOwnKeys() && !c.Kubernetes.EncryptSecrets && cluster.Flag(c.Kubernetes.APIServerArgs, cluster.EncryptionFlag) == ""
}

// refuseOtherEncryption keeps kk's keys and the user's from taking each other's place, which would leave Secrets unreadable.
func refuseOtherEncryption(c Cluster) error {
	inUse, named := c.EncryptionInUse(), cluster.Flag(c.Kubernetes.APIServerArgs, cluster.EncryptionFlag)
	switch {
	case c.Kubernetes.EncryptSecrets && inUse != "" && !c.HasOwnKeys():
		return refusal.Input("Keep your keys: set encryptSecrets to false, and name that file with "+cluster.EncryptionFlag+" in kubernetes.apiserverArgs.",
			"kubernetes.encryptSecrets is on, and the Secrets are under the keys in %s, which are not kk's", inUse)
	case c.HasOwnKeys() && named != "" && named != inUse:
		return refusal.Input("First run kk create cluster with neither that flag nor encryptSecrets, which decrypts them.",
			"%s in kubernetes.apiserverArgs names %s, and the Secrets are under kk's keys", cluster.EncryptionFlag, named)
	case c.Decrypts(), c.Kubernetes.EncryptSecrets && !c.HasOwnKeys():
		return c.RefuseAbsentPlanes()
	}
	return nil
}

// refuseLosingKeys is for a run that gives the API servers their settings anew, and cannot decrypt.
func refuseLosingKeys(c Cluster) error {
	keeps := c.Kubernetes.EncryptSecrets
	if c.KeepsSettings() {
		keeps = strings.Contains(c.Kept.Cluster, cluster.EncryptionPath)
	}
	if c.HasOwnKeys() && !keeps {
		return refusal.Input("Run kk create cluster first.", "the Secrets are encrypted, and the settings that this command would apply have no encryptSecrets")
	}
	return nil
}

// HasServingCertificates reports whether the cluster has its kubelets ask its CA for those.
func (c Cluster) HasServingCertificates() bool {
	return c.Live != nil && strings.Contains(c.Live.KubeletConfiguration, "\nserverTLSBootstrap: true")
}

// refuseUnapplied is for an operation that applies the file's flags, but has none of the steps that must go with these.
func refuseUnapplied(c Cluster) error {
	const remedy = "Apply that with kk create cluster first, with kubernetes.version at the cluster's."
	switch {
	case c.Decrypts(), c.Kubernetes.EncryptSecrets && !c.HasOwnKeys():
		return refusal.Input(remedy, "kubernetes.encryptSecrets differs from what the cluster has")
	case c.IsCIS() && !c.HasServingCertificates():
		return refusal.Input(remedy, "the file has kubernetes.profile: cis, and the cluster has not")
	}
	return refuseOtherEncryption(c)
}

// Tend plans a job on the cluster as it runs. None of the file's edits applies.
func Tend(r Request, found survey.Found) (Cluster, error) {
	c, err := asItRuns(r, found, Keep)
	if err == nil {
		c.Kept = c.Live.Applied
	}
	return c, err
}

// RotateKey is [Tend] for a cluster whose Secrets are under kk's keys.
func RotateKey(r Request, found survey.Found) (Cluster, error) {
	c, err := Tend(r, found)
	if err == nil && (!c.HasOwnKeys() || !c.Kubernetes.EncryptSecrets) {
		err = refusal.Input("Set kubernetes.encryptSecrets to true, and run kk create cluster.", "kk has no key for the Secrets of cluster %s", c.Name)
	}
	return c, cmp.Or(err, c.RefuseAbsentPlanes())
}

// RefuseAbsentPlanes keeps a change of keys from leaving out an API server, which could then read no Secret.
func (c Cluster) RefuseAbsentPlanes() error {
	absent := c.those(func(h config.Host, found survey.Host) bool { return h.Has(config.RoleControlPlane) && !found.Seen })
	if c.Live != nil {
		for _, n := range c.Live.Nodes {
			if _, isListed := c.HostNamed(n.Metadata.Name); n.IsControlPlane() && !isListed {
				absent = cmp.Or(absent, n.Metadata.Name)
			}
		}
	}
	if absent == "" {
		return nil
	}
	return refusal.New("List it in the file and bring it back, or remove it with kk delete node.", "the keys for Secrets can change only with every control plane, and kk has not reached %s", absent)
}

// RotateCA is [Tend] with every member, since one that is left out could no longer reach the others.
func RotateCA(r Request, found survey.Found) (Cluster, error) {
	c, err := Tend(r, found)
	if err != nil {
		return c, err
	}
	if absent := c.those(func(h config.Host, _ survey.Host) bool { return c.Joins(h) && !c.Found.IsMember(h.Name) }); absent != "" {
		return c, refusal.New("Bring it back, or remove it with kk delete node and take it out of the file.", "the CAs can change only with every member, and %s is none, or did not answer", absent)
	}
	return c, refuseStrangers(c)
}

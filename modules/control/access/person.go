// Package access gives people a kubeconfig.
package access

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
)

// Person is who a certificate is for. With no Name, the kubeconfig is the administrator's.
type Person struct {
	Name   string
	Groups []string
	TTL    time.Duration
}

// Kubernetes signs for no less than the first, and a certificate cannot be revoked.
const shortestTTL, longestTTL = 10 * time.Minute, 365 * 24 * time.Hour

// Check refuses what the cluster would not sign.
func (p Person) Check() error {
	switch {
	case p.TTL < shortestTTL || p.TTL > longestTTL:
		return fmt.Errorf("--ttl is %s\n  Give one from 10m to 8760h.", p.TTL)
	case slices.Contains(p.Groups, "system:masters"):
		return errors.New("the group system:masters passes every check, so Kubernetes signs nothing for it\n  For an administrator, give --group kubeadm:cluster-admins.")
	case slices.Contains(p.Groups, ""):
		return errors.New("--group is empty\n  Give it a name, or leave it out.")
	}
	return nil
}

var requests = kube.Ref{GroupVersion: "certificates.k8s.io/v1", Plural: "certificatesigningrequests"}

type request struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		Request []byte   `json:"request"`
		Signer  string   `json:"signerName"`
		Seconds int      `json:"expirationSeconds"`
		Usages  []string `json:"usages"`
	} `json:"spec"`
}

// sign has the cluster sign a key that is made here, and stays here. The CA's stays there.
func (p Person) sign(ctx context.Context, api kube.API, master *runtime.Host) (pair pki.Pair, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return pair, err
	}
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	asked, askErr := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{Subject: pkix.Name{CommonName: p.Name, Organization: p.Groups}}, key)
	r := request{APIVersion: requests.GroupVersion, Kind: "CertificateSigningRequest"}
	r.Metadata.Name = "kubekeel-" + strings.ToLower(rand.Text())
	r.Spec.Request = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: asked})
	r.Spec.Signer, r.Spec.Seconds, r.Spec.Usages = "kubernetes.io/kube-apiserver-client", int(p.TTL.Seconds()), []string{"client auth"}
	body, err := json.Marshal(r)
	if err := errors.Join(keyErr, askErr, err); err != nil {
		return pair, err
	}
	pair.Key = pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})

	c, own := api.On(master), requests.Named(r.Metadata.Name)
	if err := c.Send(ctx, kube.Request{Verb: kube.VerbCreate, Ref: requests, Body: body}); err != nil {
		return pair, err
	}
	defer func() { _ = c.Delete(ctx, own) }() // the cluster clears it away too
	const approval = `{"status":{"conditions":[{"type":"Approved","status":"True","reason":"KubeKeel"}]}}`
	if err := c.Send(ctx, kube.Request{Verb: kube.VerbPatch, Ref: own, Subresource: "approval", Body: []byte(approval)}); err != nil {
		return pair, err
	}
	err = action.Do(ctx, master, kube.Wait{API: api, For: "the controller manager to sign", On: []kube.Ref{own}, Timeout: time.Minute, Until: func(ctx context.Context, c kube.Client) error {
		signed, err := kube.Get[struct{ Status struct{ Certificate []byte } }](ctx, c, own)
		if err == nil && (signed == nil || signed.Status.Certificate == nil) {
			return errors.New("it has not; kk status says whether it runs")
		}
		if err == nil {
			pair.Cert = signed.Status.Certificate
		}
		return err
	}})
	return pair, err
}

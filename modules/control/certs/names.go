package certs

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/runtime"
)

const (
	apiCertificate = pki.Dir + "apiserver.crt"
	caCertificate  = pki.Dir + "ca.crt"
	caKey          = pki.Dir + "ca.key"
)

// SetNames makes a control plane's serving certificate hold these names and
// addresses, and no others. The API server picks it up as it runs.
func SetNames(names []string) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		text, err := cluster.ReadFile(ctx, h, apiCertificate)
		if err != nil {
			return action.Plan{}, err
		}
		if text == nil {
			return action.Plan{}, fmt.Errorf("%w: %s is missing", action.ErrNotYet, apiCertificate)
		}
		old := pki.First(text)
		if old == nil {
			return action.Plan{}, action.Permanent(fmt.Errorf("%s holds no certificate\n  Run kk delete node %s, and add it again.", apiCertificate, h.Name))
		}
		wanted := pki.WithNames(*old, names...)
		diff := action.Diff(apiCertificate, listNames(old), listNames(wanted))
		if diff == "" {
			return action.Plan{}, nil
		}
		return action.Change(diff, func(ctx context.Context) error {
			pair, err := cluster.ReadFiles(ctx, h, caCertificate, caKey)
			if err != nil {
				return err
			}
			ca, err := tls.X509KeyPair(pair[0], pair[1])
			if err != nil {
				return fmt.Errorf("reading %s and its key: %w", caCertificate, err)
			}
			// It keeps its dates, which no clock can then call too early.
			wanted.SerialNumber = nil
			signed, err := x509.CreateCertificate(rand.Reader, wanted, ca.Leaf, old.PublicKey, ca.PrivateKey)
			if err != nil {
				return err
			}
			return action.Do(ctx, h, replace(found{Certificate: old, path: apiCertificate}, signed))
		}), nil
	})
}

func listNames(cert *x509.Certificate) string {
	names := slices.Clone(cert.DNSNames)
	for _, ip := range cert.IPAddresses {
		names = append(names, ip.String())
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), "\n") + "\n"
}

// Package certs lists and renews the certificates of Kubernetes, etcd and the
// kubelets. It needs no API server.
package certs

import (
	"context"
	"crypto/x509"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Certificate is one certificate on one host, as kk prints it.
type Certificate struct {
	Host    string    `json:"host"`
	Path    string    `json:"path"`
	Subject string    `json:"subject"`
	Issuer  string    `json:"issuer"`
	CA      bool      `json:"ca"`
	Expires time.Time `json:"expires"`
	// Expired is judged by the host's clock, as its programs do.
	Expired  bool `json:"expired"`
	DaysLeft int  `json:"daysLeft"`
}

// Cosmetic reports whether c is the certificate that a kubelet signs for itself,
// which nothing verifies.
func (c Certificate) Cosmetic() bool { return c.Path == kubeletServing }

const (
	kubeletFolder  = "/var/lib/kubelet/pki"
	kubeletServing = kubeletFolder + "/kubelet.crt"
	day            = 24 * time.Hour
)

// found is a certificate and the file that holds it.
type found struct {
	*x509.Certificate
	path string
	// keyPath is set for a CA whose key is on the same host.
	keyPath string
}

func (f found) kubelets() bool {
	return path.Dir(f.path) == kubeletFolder || path.Base(f.path) == "kubelet.conf"
}

// holding is what one host has, and when by its clock.
type holding struct {
	now   time.Time
	certs []found
}

// Inventory holds the certificates of every host that answered.
type Inventory struct {
	hosts task.PerHost[holding]
}

// Module fills the inventory.
func (inv *Inventory) Module() pipeline.Module {
	return pipeline.Module{
		Name:     "certificates",
		Required: true,
		Tasks:    []task.Task{task.RemoteTask{Name: "read", Desc: "Read the certificates", Action: action.Look(inv.Read)}},
	}
}

// List returns the certificates of the hosts, in their order.
func (inv *Inventory) List(hosts []*runtime.Host) []Certificate {
	list := []Certificate{}
	for _, h := range hosts {
		held := inv.hosts.Get(h)
		for _, f := range held.certs {
			left := f.NotAfter.Sub(held.now)
			list = append(list, Certificate{
				Host: h.Name, Path: f.path, Subject: f.Subject.CommonName, Issuer: f.Issuer.CommonName, CA: f.IsCA,
				Expires: f.NotAfter.UTC(), Expired: left <= 0, DaysLeft: int(left / day),
			})
		}
	}
	return list
}

var listScript = sh.Read(scripts, "list")

// Read adds one host's.
func (inv *Inventory) Read(ctx context.Context, h *runtime.Host) error {
	out, err := h.Run(ctx, remote.Command{Script: listScript})
	if err != nil {
		return err
	}
	held, unreadable, err := parseHolding(string(out.Stdout))
	for _, file := range unreadable {
		report.Warnf(ctx, "%s holds no certificate that can be read", file)
	}
	inv.hosts.Set(h, held)
	return err
}

func parseHolding(text string) (held holding, unreadable []string, err error) {
	fields := strings.Split(text, "\x00")
	seconds, err := strconv.ParseInt(strings.TrimSpace(fields[0]), 10, 64)
	if err != nil {
		return held, nil, fmt.Errorf("reading the host's clock: %w", err)
	}
	held.now = time.Unix(seconds, 0)
	for rest := fields[1:]; len(rest) >= 3; rest = rest[3:] {
		f := found{path: rest[0]}
		if f.Certificate = pki.First([]byte(rest[2])); f.Certificate == nil {
			unreadable = append(unreadable, f.path)
			continue
		}
		if f.IsCA {
			f.keyPath = rest[1]
		}
		held.certs = append(held.certs, f)
	}
	return held, unreadable, nil
}

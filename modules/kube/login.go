package kube

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// login is what a host's kubeconfig says.
type login struct {
	server, namespace string
	// tls is nil unless the kubeconfig itself holds all that it takes, as kubeadm's do.
	tls *tls.Config
}

var kubeconfigScript = sh.Read(scripts, "kubeconfig")

func readLogin(ctx context.Context, h *runtime.Host, path string) (login, error) {
	// Streamed, so that no key ends up in an error.
	var out bytes.Buffer
	if _, err := h.Run(ctx, remote.Command{Script: kubeconfigScript, Args: []string{path}, Stdout: &out}); err != nil {
		return login{}, err
	}
	clock, text, _ := bytes.Cut(out.Bytes(), []byte("\n"))
	seconds, err := strconv.ParseInt(string(clock), 10, 64)
	if err != nil {
		return login{}, fmt.Errorf("%w: the host lacks kubectl or %s", action.ErrNotYet, path)
	}
	l := parseLogin(text)
	if l.tls != nil {
		// The cluster's certificates go by its own clocks, whatever the workstation's says.
		ahead := time.Until(time.Unix(seconds+1, 0))
		l.tls.Time = func() time.Time { return time.Now().Add(ahead) }
	}
	return l, nil
}

type kubeconfig struct {
	Current  string `yaml:"current-context"`
	Contexts []struct {
		Name    string
		Context struct{ Cluster, User, Namespace string }
	}
	Clusters []struct {
		Name    string
		Cluster struct {
			Server string
			CA     string               `yaml:"certificate-authority-data"`
			Other  map[string]yaml.Node `yaml:",inline"`
		}
	}
	Users []struct {
		Name string
		User struct {
			Cert  string               `yaml:"client-certificate-data"`
			Key   string               `yaml:"client-key-data"`
			Other map[string]yaml.Node `yaml:",inline"`
		}
	}
}

// parseLogin leaves to kubectl whatever it does not understand in full, errors too.
func parseLogin(text []byte) (l login) {
	var k kubeconfig
	if yaml.Unmarshal(text, &k) != nil {
		return l
	}
	var clusterName, userName string
	for _, c := range k.Contexts {
		if c.Name == k.Current {
			clusterName, userName, l.namespace = c.Context.Cluster, c.Context.User, c.Context.Namespace
		}
	}
	var ca, cert, key []byte
	for _, c := range k.Clusters {
		if c.Name == clusterName && len(c.Cluster.Other) == 0 {
			l.server, ca = strings.TrimSuffix(c.Cluster.Server, "/"), decoded(c.Cluster.CA)
		}
	}
	for _, u := range k.Users {
		if u.Name == userName && len(u.User.Other) == 0 {
			cert, key = decoded(u.User.Cert), decoded(u.User.Key)
		}
	}
	roots := x509.NewCertPool()
	if pair, err := tls.X509KeyPair(cert, key); err == nil && roots.AppendCertsFromPEM(ca) && strings.HasPrefix(l.server, "https://") {
		l.tls = &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}}
	}
	return l
}

func decoded(text string) []byte {
	data, _ := base64.StdEncoding.DecodeString(text) // what is cut short is no PEM
	return data
}

// Package encryption keeps the keys under which the API servers store Secrets.
//
// One rule holds throughout: every server can read with each key that any server
// writes with, or that a Secret is still under.
package encryption

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
)

// key is one of secretbox's. The zero key stands for no encryption.
type key struct{ Name, Secret string }

var plain key

func (k key) String() string { return cmp.Or(k.Name, "no key") }

// newKey has a name that sorts after that of the last, and that no key of another history has.
func newKey(last key) key {
	var number int
	_, _ = fmt.Sscanf(last.Name, "kk-%d-", &number) // the first follows none
	secret := make([]byte, 32)
	_, _ = rand.Read(secret) // it never fails
	return key{fmt.Sprintf("kk-%06d-%s", number+1, strings.ToLower(rand.Text()[:6])), base64.StdEncoding.EncodeToString(secret)}
}

// ring is one server's keys. It writes with the first.
type ring struct {
	keys []key
	// pending says that Secrets may be under others.
	pending bool
}

// settled is the ring of a cluster whose Secrets are all under one key.
func settled(k key) ring { return ring{keys: []key{k, plain}} }

// beginning is that of a cluster whose Secrets are not encrypted yet.
func beginning(k key) ring { return ring{keys: []key{plain, k}, pending: true} }

func (r ring) equal(other ring) bool {
	return r.pending == other.pending && slices.Equal(r.keys, other.keys)
}

// reading returns r with more keys to read with.
func (r ring) reading(more ...key) ring {
	for _, k := range more {
		if !slices.Contains(r.keys, k) {
			r = ring{append(slices.Clone(r.keys), k), true}
		}
	}
	return r
}

// writing returns r with k in front.
func (r ring) writing(k key) ring {
	if r.keys[0] == k {
		return r
	}
	return ring{append([]key{k}, slices.DeleteFunc(slices.Clone(r.keys), func(other key) bool { return other == k })...), true}
}

// rings are those of all the servers.
type rings []ring

func (rs rings) all(holds func(ring) bool) bool {
	return !slices.ContainsFunc(rs, func(r ring) bool { return !holds(r) })
}

func (rs rings) areSettled(k key) bool { return rs.all(settled(k).equal) }

func (rs rings) newest() (newest key) {
	for _, r := range rs {
		for _, k := range r.keys {
			if k.Name > newest.Name {
				newest = k
			}
		}
	}
	return newest
}

// A step gives the ring that one server is to have next, on the way to a key.
type step func(own ring, all rings, target key) (ring, error)

var errOutOfOrder = errors.New("an earlier step of the change of keys has not run on every control plane\n  Run the same command again, and skip none of its tasks.")

func learn(own ring, all rings, target key) (ring, error) {
	for _, other := range all {
		own = own.reading(other.keys[0])
	}
	return own.reading(target), nil
}

func use(own ring, all rings, target key) (ring, error) {
	if !all.all(func(r ring) bool { return slices.Contains(r.keys, target) }) {
		return own, errOutOfOrder
	}
	return own.writing(target), nil
}

// forget must follow the rewriting of all Secrets.
func forget(own ring, all rings, target key) (ring, error) {
	if !all.writeWith(target) {
		return own, errOutOfOrder
	}
	return settled(target), nil
}

func (rs rings) writeWith(k key) bool { return rs.all(func(r ring) bool { return r.keys[0] == k }) }

const (
	header      = "# Written by kk. Without these keys the cluster's Secrets are lost.\n"
	pendingLine = "# Some Secrets may not be under the first key yet.\n"
)

func (r ring) text() []byte {
	text := []byte(header)
	if r.pending {
		text = append(text, pendingLine...)
	}
	text = append(text, "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\nresources:\n- resources: [secrets]\n  providers:\n"...)
	for _, k := range r.keys {
		if k == plain {
			text = append(text, "  - identity: {}\n"...)
		} else {
			text = fmt.Appendf(text, "  - secretbox: {keys: [{name: %s, secret: %q}]}\n", k.Name, k.Secret)
		}
	}
	return text
}

// parse takes only what [ring.text] has written: kk would drop whatever else somebody has added.
func parse(text []byte) (r ring, err error) {
	var file struct {
		Resources []struct {
			Providers []struct{ Secretbox struct{ Keys []key } }
		}
	}
	_ = yaml.Unmarshal(text, &file) // its error might quote a key, and the comparison tells
	r.pending = bytes.Contains(text, []byte(pendingLine))
	for _, resource := range file.Resources {
		for _, p := range resource.Providers {
			r.keys = append(r.keys, append(p.Secretbox.Keys, plain)[0])
		}
	}
	if len(r.keys) < 2 || !bytes.Equal(r.text(), text) {
		return r, fmt.Errorf("%s is not as kk wrote it", cluster.EncryptionPath)
	}
	return r, nil
}

func (r ring) file() action.Copy {
	return action.Copy{Source: action.Bytes(r.text()), Dest: cluster.EncryptionPath, Mode: 0o600, Scope: kube.Scope, Secret: true}
}

// Beginning returns the keys for a cluster that starts from data without encryption.
func Beginning() []byte { return beginning(newKey(plain)).text() }

// IsOwn reports whether a file of keys is one that kk has written.
func IsOwn(text []byte) bool {
	_, err := parse(text)
	return err == nil
}

// Package backup saves etcd's data with the cluster's keys in one file, and
// brings a cluster back from it. docs/upgrades-and-recovery.md describes the format.
package backup

import (
	"slices"
	"time"

	"filippo.io/age"

	"github.com/kubekeel/kubekeel/modules/origin"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const (
	// A backup has the later format only if it holds an origin, which an earlier kk would pass over.
	plainFormat, format = 1, 2
	originName          = "origin.yaml"
	indexName           = "backup.json"
	snapshotName        = "snapshot.db"
	// maxSmall bounds what is read into memory.
	maxSmall = 1 << 20
)

// Index is the first entry of a backup.
type Index struct {
	Format       int               `json:"format"`
	Cluster      string            `json:"cluster"`
	Created      time.Time         `json:"created"`
	Versions     artifact.Versions `json:"versions"`
	Hardened     bool              `json:"hardened,omitempty"`
	EtcdType     config.EtcdType   `json:"etcdType"`
	Revision     int64             `json:"revision"`
	Endpoint     string            `json:"endpoint"`
	DNSDomain    string            `json:"dnsDomain"`
	Pods         string            `json:"pods"`
	Services     string            `json:"services"`
	Network      string            `json:"network"`
	LocalVolumes bool              `json:"localVolumes,omitempty"`
	Inherited    bool              `json:"inherited,omitempty"`
}

// key is a certificate, a key or the encryption config.
type key struct {
	name string
	data []byte
}

// File is a backup that has been read through and found whole.
type File struct {
	Index
	path       string
	identities []age.Identity
	keys       []key
	size       int64
	// undoes is the release of the hop that a rollback takes back.
	undoes string
}

func (f *File) key(name string) []byte {
	if i := slices.IndexFunc(f.keys, func(k key) bool { return k.name == name }); i >= 0 {
		return f.keys[i].data
	}
	return nil
}

// Origin is nil unless the backup is of an adopted cluster.
func (f *File) Origin() (*origin.Origin, error) {
	if text := f.key(originName); text != nil {
		return origin.Parse(string(text))
	}
	return nil, nil
}

// Package backup saves etcd's data with the cluster's keys in one file, and
// brings a cluster back from it. docs/upgrades-and-recovery.md describes the format.
package backup

import (
	"slices"
	"time"

	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const (
	format       = 1
	indexName    = "backup.json"
	snapshotName = "snapshot.db"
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
}

// key is a certificate, a key or the encryption config.
type key struct {
	name string
	data []byte
}

// File is a backup that has been read through and found whole.
type File struct {
	Index
	path string
	keys []key
	size int64
}

func (f *File) key(name string) []byte {
	if i := slices.IndexFunc(f.keys, func(k key) bool { return k.name == name }); i >= 0 {
		return f.keys[i].data
	}
	return nil
}

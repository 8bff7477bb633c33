package backup

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
	"github.com/kubekeel/kubekeel/test/scene"
)

const sampleData = "not a real database"

func sample(t *testing.T) (cluster.Spec, []byte) {
	s := scene.New(t, "").Spec
	index := describe(s)
	index.Versions, index.Revision, index.Created = golden.Versions, 7, time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	var keys []key
	for _, p := range keyFilesWith(s, "") {
		keys = append(keys, key{p.name, []byte(p.name)})
	}
	sum := sha256.Sum256([]byte(sampleData))
	snapshot := append([]byte(sampleData), sum[:]...)
	var packed bytes.Buffer
	expect.NoError(t, pack(&packed, index, keys, bytes.NewReader(snapshot), int64(len(snapshot))))
	return s, packed.Bytes()
}

func stored(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "backup")
	expect.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

// The file in testdata is never written again: every later kk must open it.
func TestFormat1Opens(t *testing.T) {
	s, packed := sample(t)
	for _, path := range []string{"testdata/format1.tar.gz", stored(t, packed)} {
		f, err := Open(path)
		expect.NoError(t, err)
		expect.NoError(t, f.Fits(s))
		expect.Equal(t, f.Revision, 7)
		expect.Equal(t, f.Versions.Etcd, "3.6.5-0")
		expect.Equal(t, string(f.key("pki/sa.key")), "pki/sa.key")
		r, err := f.snapshot()
		expect.NoError(t, err)
		data, err := io.ReadAll(r)
		expect.NoError(t, errors.Join(err, r.Close()))
		expect.Contains(t, string(data), sampleData)
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	_, packed := sample(t)
	for size := 0; size < len(packed); size += 7 {
		_, err := Open(stored(t, packed[:size]))
		expect.Error(t, err, "cannot use the backup")
	}
}

func TestAlteredBackupsAreRefused(t *testing.T) {
	_, packed := sample(t)
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	expect.NoError(t, err)
	plain, err := io.ReadAll(unzipped)
	expect.NoError(t, err)
	for _, c := range []struct{ old, new, want string }{
		{`"format": 1`, `"format": 3`, "A newer kk wrote it"},
		{"real database", "real databasE", "does not match the checksum"},
	} {
		var altered bytes.Buffer
		w := gzip.NewWriter(&altered)
		_, err := w.Write(bytes.Replace(plain, []byte(c.old), []byte(c.new), 1))
		expect.NoError(t, errors.Join(err, w.Close()))
		_, err = Open(stored(t, altered.Bytes()))
		expect.Error(t, err, c.want)
	}
}

func TestAnotherClustersFileIsRefused(t *testing.T) {
	f, err := Open("testdata/format1.tar.gz")
	expect.NoError(t, err)
	other := golden.Cluster(t, "etcd: {type: kubeadm}\nnetwork: {plugin: bridge, kubeServiceCIDR: 10.96.0.0/16}")
	expect.Error(t, f.Fits(cluster.Spec{Cluster: *other}), "etcd.type", "network.plugin", "network.kubeServiceCIDR")
}

func TestOnlyABackupOfThisClusterIsReplaced(t *testing.T) {
	expect.NoError(t, CheckOutput("testdata/format1.tar.gz", "sample"))
	expect.Error(t, CheckOutput("testdata/format1.tar.gz", "other"), `cluster "sample"`)
	expect.Error(t, CheckOutput(stored(t, []byte("notes")), "sample"), "is not a backup")
}

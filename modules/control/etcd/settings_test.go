package etcd

import (
	"path"
	"strings"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
	"github.com/kubekeel/kubekeel/test/scene"
)

func TestFiles(t *testing.T) {
	s := scene.New(t, `etcd: {dataDir: /srv/etcd, snapshotCount: 5000, backupPeriod: 30, backupDir: "/srv/backups"}`).Undecided()
	golden.Files(t, "service.golden", append(backupFiles(s.Spec, s.Hosts[0]), envFile(s.Spec, s.Hosts[0]), unitFile(false))...)
}

func TestEachHostGetsOnlyItsKeys(t *testing.T) {
	s := scene.New(t, "roleGroups: {control-plane: [node1], etcd: [node2], worker: [node3]}").Undecided()
	ca, err := newAuthority(time.Now())
	expect.NoError(t, err)
	for i, want := range []string{"apiserver-key.pem node-node1-key.pem", "ca-key.pem member-node2-key.pem admin-node2-key.pem", ""} {
		files, err := (&certificates{Store: New(s, nil, nil, nil), ca: ca}).files(s.Hosts[i], nil, time.Now())
		expect.NoError(t, err)
		var keys []string
		for _, f := range files {
			if f.Mode == 0o600 {
				keys = append(keys, path.Base(f.Dest))
			}
		}
		expect.Equal(t, strings.Join(keys, " "), want)
	}
}

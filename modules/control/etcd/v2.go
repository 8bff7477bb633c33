package etcd

import (
	"context"
	"strings"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/internal/lastwords"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

var checkV2Script = sh.Read(scripts, "check-v2")

// CheckV2 refuses a member that holds data of the v2 API, which KubeKey leaves on, and at which etcd 3.6 exits.
func (e Store) CheckV2(ctx context.Context, h *runtime.Host) error {
	args := append([]string{e.want.Etcd.DataDir, cluster.EtcdFlag(e.want.Etcd, "wal-dir")}, Tool(e.want.Spec, "etcdutl")...)
	out, err := h.Conn().Run(ctx, remote.Command{Script: checkV2Script, Args: args})
	switch said := string(out.Stdout); {
	case err != nil || out.ExitCode == 0:
		return err
	case strings.Contains(said, "detected custom"):
		return refusal.New("Move what uses that API to v3, and delete its keys, as etcd's guide to upgrading to 3.6 says. Or add --with-etcd=false.",
			"etcd on %s holds data of the v2 API, with which etcd %s does not start", h.Name, e.want.Versions.EtcdRelease())
	default:
		report.Warnf(ctx, "etcdutl could not tell whether etcd holds data of the v2 API: %s", lastwords.In(said))
		return nil
	}
}

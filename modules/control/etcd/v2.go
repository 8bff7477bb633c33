package etcd

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/internal/lastwords"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

var checkV2Script, snapshottingScript = sh.Read(scripts, "check-v2"), sh.Read(scripts, "restart-snapshotting")

// errV2Log is usual on KubeKey's clusters, whose checks of health use the v2 API. etcd 3.6 panics as it replays those.
var errV2Log = errors.New("etcd's log has requests of the v2 API since its last snapshot")

// CheckV2 refuses a member that holds data of the v2 API, at which etcd 3.6 exits.
func (e Store) CheckV2(ctx context.Context, h *runtime.Host) error {
	err := e.findV2(ctx, h)
	switch {
	case !errors.Is(err, errV2Log):
		return err
	case e.want.EtcdKind().AsService():
		return nil
	}
	return refusal.New("Wait for its next snapshot, or set etcd.snapshotCount to 1 for one run of kk create cluster.", "on %s, %v", h.Name, err)
}

func (e Store) findV2(ctx context.Context, h *runtime.Host) error {
	args := append([]string{e.want.Etcd.DataDir, cluster.EtcdFlag(e.want.Etcd, "wal-dir")}, Tool(e.want.Spec, "etcdutl")...)
	out, err := h.Conn().Run(ctx, remote.Command{Script: checkV2Script, Args: args})
	switch said := string(out.Stdout); {
	case err != nil || out.ExitCode == 0:
		return err
	case strings.Contains(said, "detected custom v2 content in WAL"):
		return errV2Log
	case strings.Contains(said, "detected custom"):
		return refusal.New("Move what uses that API to v3, and delete its keys, as etcd's guide to upgrading to 3.6 says. Or add --with-etcd=false.",
			"etcd on %s holds data of the v2 API, with which etcd %s does not start", h.Name, e.want.Versions.EtcdRelease())
	default:
		report.Warnf(ctx, "etcdutl could not tell whether etcd holds data of the v2 API: %s", lastwords.In(said))
		return nil
	}
}

// PassV2Log has a member of 3.5 take a snapshot, so that 3.6 does not replay what came before. Only a restart can ask for one.
func (e Store) PassV2Log(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	if err := e.findV2(ctx, h); !errors.Is(err, errV2Log) {
		return action.Plan{}, err
	}
	part := e.partStartedBy(h, action.Command{Script: snapshottingScript})
	isHealthy := part.Works
	part.Works = func(ctx context.Context) error {
		if err := isHealthy(ctx); err != nil {
			return err
		}
		return action.Do(ctx, h, action.Wait{For: "etcd to take a snapshot", Timeout: time.Minute, Until: e.findV2})
	}
	return e.roll.Plan(h, func(*runtime.Host) roll.Part { return part }, roll.Restart("restart etcd for a snapshot, since "+errV2Log.Error()+"\n")), nil
}

package encryption

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

func (k *Keys) planRewrite(ctx context.Context, rt *runtime.Runtime, targetOf func(rings) key) (action.Plan, error) {
	all, err := k.readAll(ctx, rt)
	if err != nil {
		return action.Plan{}, err
	}
	target := targetOf(all)
	switch {
	case all.areSettled(target):
		return action.Plan{}, nil
	case !all.writeWith(target):
		return action.Plan{}, fmt.Errorf("%w: %w", action.ErrNotYet, errOutOfOrder)
	}
	return action.Change(fmt.Sprintf("write every Secret again, with %s\n", target), func(ctx context.Context) error {
		if err := k.api.OnFirstMaster(ctx, rt, func(master *runtime.Host) error { return k.rewrite(ctx, master) }); err != nil {
			return fmt.Errorf("%w\n  The old keys stay. Mend that, then run the same command again.", err)
		}
		census, err := Count(ctx, k.want, rt, "secrets")
		if left := census.notUnder(target); left > 0 {
			return fmt.Errorf("etcd still holds %d Secrets that are not under %s, so the old keys stay\n  Run the same command again.", left, target)
		}
		k.rewritten = err == nil
		return err
	}), k.want.RefuseAbsentPlanes()
}

const secretsAtOnce = 8

// rewrite changes nothing in each Secret. A server stores even that, if it finds the Secret under another key than its first.
func (k *Keys) rewrite(ctx context.Context, master *runtime.Host) error {
	var names bytes.Buffer
	list := k.api.Command("get", "secrets", "--all-namespaces", "--no-headers", kube.RequestTimeout(ctx))
	if _, err := master.Run(ctx, remote.Command{Args: list, Stdout: &names}); err != nil {
		return err
	}
	report.Waiting(ctx, fmt.Sprintf("%d Secrets to be written", strings.Count(names.String(), "\n")))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(secretsAtOnce)
	for line := range strings.Lines(names.String()) {
		columns := strings.Fields(line)
		g.Go(func() error {
			err := k.api.On(master).Patch(ctx, kube.Secrets.In(columns[0]).Named(columns[1]), []byte("{}"))
			if err != nil && !kube.HasCode(err, http.StatusNotFound) {
				return fmt.Errorf("writing the Secret %s/%s: %w", columns[0], columns[1], err)
			}
			return nil
		})
	}
	return g.Wait()
}

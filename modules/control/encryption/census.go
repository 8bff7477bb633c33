package encryption

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Census counts etcd's values by the name of their key, which is empty for those without one.
type Census map[string]int

// Encrypted counts those under any key.
func (c Census) Encrypted() int { return c.notUnder(plain) }

func (c Census) notUnder(k key) (count int) {
	for name, n := range c {
		if name != k.Name {
			count += n
		}
	}
	return count
}

var countScript = sh.Read(scripts, "count")

// Count looks at what etcd holds of a resource, or with "" of all.
func Count(ctx context.Context, want plan.Cluster, rt *runtime.Runtime, resource string) (Census, error) {
	hosts, err := etcd.Hosts(want.Spec).Where(want.WasMember)(ctx, rt)
	if len(hosts) == 0 {
		return nil, cmp.Or(err, errors.New("no host of etcd answers, so kk cannot tell whether its data is encrypted"))
	}
	prefix := path.Join("/", cmp.Or(cluster.Flag(want.Kubernetes.APIServerArgs, "etcd-prefix"), "registry"), resource) + "/"
	line := etcd.Command(want.Spec, hosts[0].Host, "--command-timeout="+deadline.Seconds(ctx, 2*time.Minute), "get", "--prefix", "--print-value-only", prefix)
	out, err := hosts[0].Run(ctx, remote.Command{Script: countScript, Args: line})
	if err != nil {
		return nil, err
	}
	census := Census{}
	for line := range strings.Lines(string(out.Stdout)) {
		number, head, _ := strings.Cut(strings.TrimSpace(line), " ")
		n, _ := strconv.Atoi(number) // uniq wrote it
		switch parts := strings.Split(head, ":"); {
		case len(parts) < 5:
			census[""] += n
		case parts[2] == "failed":
			return nil, fmt.Errorf("reading etcd on %s: %s", hosts[0].Name, out.Stderr)
		default:
			census[parts[4]] += n
		}
	}
	return census, nil
}

package backup

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// PathBefore is where the work directory keeps a backup from before an event, such as the hop to a release.
func PathBefore(want plan.Cluster, event string) string {
	return filepath.Join(want.WorkDir, "backups", fmt.Sprintf("%s-before-%s-%s.tar.gz", want.Name, event, time.Now().UTC().Format("20060102-150405")))
}

// OpenLastHop opens the backup with which the last hop of a cluster's upgrade began.
func OpenLastHop(workDir string, spec cluster.Spec) (*File, error) {
	if err := refuseExternal(spec); err != nil {
		return nil, err
	}
	folder := filepath.Join(workDir, "backups")
	named := regexp.MustCompile(`^` + regexp.QuoteMeta(spec.Name) + `-before-(v\d+\.\d+\.\d+)-(\d{8}-\d{6})\.tar\.gz$`)
	entries, _ := os.ReadDir(folder) // what cannot be read has none
	var last []string
	for _, e := range entries {
		if parts := named.FindStringSubmatch(e.Name()); parts != nil && (last == nil || parts[2] > last[2]) {
			last = parts
		}
	}
	if last == nil {
		return nil, refusal.Input("Give --workdir the folder with which kk upgrade ran.", "%s has no backup from before an upgrade of cluster %s", folder, spec.Name)
	}
	f, err := Open(filepath.Join(folder, last[0]))
	if err == nil {
		f.undoes = last[1]
	}
	return f, err
}

// Losses tells which objects etcd has that the backup lacks, or has in an older form.
func (r *Restore) Losses() pipeline.Module {
	return pipeline.Module{Name: "losses", Required: true, Tasks: []task.Task{
		cluster.Decide("list", "List the writes that will be lost", func(ctx context.Context, rt *runtime.Runtime) error {
			hosts, err := etcd.Hosts(r.want.Spec).Where(r.want.WasMember)(ctx, rt)
			for _, h := range hosts {
				if keys, err := r.writtenSince(ctx, h); err == nil {
					report.Warnf(ctx, "%s", describeLosses(keys))
					return nil
				}
			}
			report.Warnf(ctx, "etcd does not answer, so kk cannot list the objects that were written since the backup")
			return err
		}),
	}}
}

// writtenSince returns keys such as configmaps/default/site.
func (r *Restore) writtenSince(ctx context.Context, h *runtime.Host) (keys []string, err error) {
	prefix := path.Join("/", cmp.Or(cluster.Flag(r.want.Kubernetes.APIServerArgs, "etcd-prefix"), "registry")) + "/"
	line := etcd.Command(r.want.Spec, h.Host, "--command-timeout="+deadline.Seconds(ctx, 15*time.Second), "get", "--prefix", "--keys-only", "--consistency=s", "--write-out=json", prefix)
	var out bytes.Buffer
	if _, err := h.Run(ctx, remote.Command{Args: line, Stdout: &out}); err != nil {
		return nil, err
	}
	var listing struct {
		KVs []struct {
			Key      []byte
			Revision int64 `json:"mod_revision"`
		}
	}
	err = json.Unmarshal(out.Bytes(), &listing)
	for _, kv := range listing.KVs {
		if kv.Revision > r.file.Revision {
			keys = append(keys, strings.TrimPrefix(string(kv.Key), prefix))
		}
	}
	return keys, err
}

// selfMade are the kinds that the cluster keeps writing by itself.
var selfMade = []string{"events", "leases", "masterleases", "minions", "csinodes", "endpointslices", "controllerrevisions", "replicasets", "ranges", "ipaddresses", "flowschemas", "prioritylevelconfigurations", "peerserverleases"}

func describeLosses(keys []string) string {
	const shown = 5
	byKind := map[string][]string{}
	for _, key := range keys {
		kind, name, _ := strings.Cut(key, "/")
		if !slices.Contains(selfMade, kind) && !strings.Contains(key, "/kube-system/") && !strings.HasPrefix(key, "services/endpoints/") {
			byKind[kind] = append(byKind[kind], strings.TrimPrefix(name, "specs/"))
		}
	}
	if len(byKind) == 0 {
		return "outside kube-system, no object has been made or changed since the backup, but for what the cluster writes by itself"
	}
	text := "outside kube-system, these have been made or changed since the backup:"
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		names := byKind[kind]
		if text += "\n  " + kind + ": " + strings.Join(names[:min(shown, len(names))], ", "); len(names) > shown {
			text += fmt.Sprintf(" and %d more", len(names)-shown)
		}
	}
	return text
}

// Package support gathers journals, configs and the cluster's state into one
// file that can be handed to someone else.
package support

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/health/status"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

const (
	logLines = 2000
	// hostsAtOnce bounds the text that is in memory before it is compressed.
	hostsAtOnce = 8
)

// Module gathers the bundle and writes it to file. It comes after the modules of health.
func Module(spec cluster.Spec, api kube.API, health *status.Check, file string) pipeline.Module {
	b := newBundle()
	onHosts := task.RemoteTask{
		Name: "hosts", Desc: "Gather journals and configs", Parallel: hostsAtOnce, IgnoreErrors: true,
		Action: action.Look(func(ctx context.Context, h *runtime.Host) error {
			return b.gather(ctx, h, path.Join("hosts", h.Name), hostScript, spec.Socket())
		}),
	}
	inCluster := task.RemoteTask{
		Name: "cluster", Desc: "Gather the cluster's state", Hosts: health.Master, IgnoreErrors: true,
		Action: action.Look(func(ctx context.Context, h *runtime.Host) error {
			return b.gather(ctx, h, "cluster", clusterScript, api.Command(kube.RequestTimeout(ctx))...)
		}),
	}
	write := task.LocalTask{Name: "write", Desc: "Write the bundle", Plan: func(_ context.Context, rt *runtime.Runtime) (action.Plan, error) {
		return action.Change("write "+file+"\n", func(ctx context.Context) error {
			if err := cmp.Or(b.addJSON(rt, "status.json", health.Report(rt)), b.addJSON(rt, "file.json", spec.Summary()), b.save(file)); err != nil {
				return err
			}
			report.Infof(ctx, "The bundle is %s. It names hosts, addresses and workloads: read it before you share it.", file)
			return nil
		}), nil
	}}
	return pipeline.Module{Name: "bundle", Tasks: []task.Task{onHosts, inCluster, write}}
}

// CheckOutput refuses a path that is taken.
func CheckOutput(file string) error {
	if _, err := os.Lstat(file); !errors.Is(err, fs.ErrNotExist) {
		return refusal.Input("Give -o another name.", "%v", cmp.Or(err, fmt.Errorf("%s exists, and kk will not replace it", file)))
	}
	if _, err := os.Stat(path.Dir(file)); err != nil {
		return refusal.Input("Give -o a path in a folder that exists.", "%v", err)
	}
	return nil
}

// bundle is a compressed tar, in memory. Text enters it only through redact.
type bundle struct {
	mu      sync.Mutex
	data    bytes.Buffer
	zipped  *gzip.Writer
	archive *tar.Writer
}

func newBundle() *bundle {
	b := &bundle{}
	b.zipped = gzip.NewWriter(&b.data)
	b.archive = tar.NewWriter(b.zipped)
	return b
}

// gather runs a script that prints parts, and keeps what came even if it failed.
func (b *bundle) gather(ctx context.Context, h *runtime.Host, folder, script string, args ...string) error {
	var out strings.Builder
	_, err := h.Run(ctx, remote.Command{Script: partFunction + script, Args: args, Env: []string{"KEEP=" + strconv.Itoa(logLines), "PATIENCE=" + deadline.Seconds(ctx, 30*time.Second)}, Stdout: &out})
	for rest := strings.Split(out.String(), "\x00")[1:]; len(rest) >= 2; rest = rest[2:] {
		err = errors.Join(err, b.add(h.Runtime(), path.Join(folder, path.Clean("/"+rest[0])), rest[1]))
	}
	return err
}

func (b *bundle) addJSON(rt *runtime.Runtime, name string, value any) error {
	text, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		return err
	}
	return b.add(rt, name, string(text)+"\n")
}

func (b *bundle) add(rt *runtime.Runtime, name, text string) error {
	text = redact(rt.Secrets(), text)
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.archive.WriteHeader(&tar.Header{Name: path.Join("support", name), Size: int64(len(text)), Mode: 0o600, ModTime: time.Now()}); err != nil {
		return err
	}
	_, err := b.archive.Write([]byte(text))
	return err
}

func (b *bundle) save(file string) error {
	partial := file + ".partial"
	defer os.Remove(partial)
	if err := cmp.Or(b.archive.Close(), b.zipped.Close(), os.WriteFile(partial, b.data.Bytes(), 0o600)); err != nil {
		return err
	}
	return os.Rename(partial, file)
}

package packages

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/ospackage"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// manager can also install from files.
type manager interface {
	ospackage.Manager
	extension() string
	pick(debs, rpms []string) []string
	// unheld returns those of the names that the files cannot give, as far as their names show.
	unheld(files []artifact.Item, names []string) []string
	// fromFolder installs the names, and of the other files in a folder only those that they need.
	fromFolder(ctx context.Context, h *runtime.Host, folder string, files, names []string) error
}

func managerOf(host runtime.Facts) manager {
	if _, isApt := ospackage.Of(host).(ospackage.Apt); isApt {
		return apt{}
	}
	return rpm{}
}

func (w work) fromArtifact(ctx context.Context, h *runtime.Host, b *artifact.Bundle) error {
	out, err := h.Run(ctx, remote.Command{Args: []string{"mktemp", "-d", "/var/tmp/kubekeel-packages.XXXXXX"}})
	if err != nil {
		return err
	}
	folder := strings.TrimSpace(string(out.Stdout))
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), deadline.Of(ctx, 10*time.Second))
		defer cancel()
		_, _ = h.Run(ctx, remote.Command{Args: []string{"rm", "-rf", folder}}) // what is left is only litter
	}()

	files := make([]string, len(w.files))
	for i, item := range w.files {
		files[i] = path.Join(folder, path.Base(item.Name))
		if err := send(ctx, h, b, item, files[i]); err != nil {
			return err
		}
	}
	err = w.manager.fromFolder(ctx, h, folder, files, w.names)
	if _, refused := errors.AsType[*runtime.ExitError](err); refused {
		err = fmt.Errorf("%w\n  If a package is missing, add it and all that it depends on to the artifact.", err)
	}
	return err
}

// send keeps the file out of the host's record, since it is about to go again.
func send(ctx context.Context, h *runtime.Host, b *artifact.Bundle, item artifact.Item, to string) error {
	file, err := b.File(item)
	if err != nil {
		return err
	}
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = h.Run(ctx, remote.Command{Script: `cat >"$1"`, Args: []string{to}, Stdin: report.Transfer(ctx, content, file.Size)})
	return err
}

package action

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/core/internal/step"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

const (
	// filesAtOnce overlaps the round trips of small files.
	filesAtOnce = 4
	// Of more than manyFiles, the plain ones of up to smallFile bytes travel in parcels.
	manyFiles  = 16
	smallFile  = 64 << 10
	parcelSize = 1 << 20
)

type upload struct {
	remote.File
	content  Content
	validate string
	// isPlain says that it may travel with others.
	isPlain bool
}

// send writes none of the files unless all are valid.
func send(ctx context.Context, h *runtime.Host, uploads []upload, together bool) error {
	var plain, single []upload
	for _, u := range uploads {
		if err := validate(ctx, h, u.validate, u.Path, u.content); err != nil {
			return err
		}
		if together && u.isPlain && len(uploads) > manyFiles {
			plain = append(plain, u)
		} else {
			single = append(single, u)
		}
	}
	var g errgroup.Group
	g.SetLimit(filesAtOnce)
	g.Go(func() error { return sendTogether(ctx, h, plain) })
	for _, u := range single {
		g.Go(func() error { return u.send(ctx, h) })
	}
	return g.Wait()
}

func (u upload) send(ctx context.Context, h *runtime.Host) error {
	step.Settle(ctx, h, u.Path)
	if fetch := u.content.Fetch; fetch != nil {
		err := h.Conn().PutWith(ctx, u.File, func(path string) error { return fetch(ctx, h, path) })
		if !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	r, err := u.content.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	return h.Conn().Put(ctx, u.File, report.Transfer(ctx, r, u.Size))
}

func sendTogether(ctx context.Context, h *runtime.Host, uploads []upload) error {
	var parcel []remote.SmallFile
	var size int
	for i, u := range uploads {
		step.Settle(ctx, h, u.Path)
		text, err := u.content.readAll()
		if err != nil {
			return err
		}
		parcel = append(parcel, remote.SmallFile{Path: u.Path, Mode: u.Mode, Owner: u.Owner, Content: text})
		// Its script names each path a few times.
		if size += len(text) + 4*len(u.Path); size >= parcelSize || i == len(uploads)-1 {
			if err := h.Conn().PutMany(ctx, parcel...); err != nil {
				return err
			}
			parcel, size = nil, 0
		}
	}
	return nil
}

var validateScript = sh.Read(scripts, "validate")

// validate runs the user's script, if there is one, on what is to become the file at path.
func validate(ctx context.Context, h *runtime.Host, script, path string, content Content) error {
	if script == "" {
		return nil
	}
	r, err := content.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	_, err = h.Run(ctx, remote.Command{Script: validateScript, Args: []string{path}, Env: []string{"KK_VALIDATE=" + script}, Stdin: r})
	if exit, ok := errors.AsType[*runtime.ExitError](err); ok {
		exit.Command = script
		return fmt.Errorf("the new %s is not valid, so the file stays as it was: %w", path, err)
	}
	return err
}

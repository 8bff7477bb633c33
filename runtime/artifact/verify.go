package artifact

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Verify checks that every item is present and that its stored bytes have the
// SHA-256 in the index. Shared bytes are read once, and nothing is
// decompressed. The error is ctx's, or an [*Error] that names every bad item.
func (b *Bundle) Verify(ctx context.Context, items []Item) error {
	return b.verify(ctx, b.locateEach(items))
}

// VerifyAll is Verify for all that the bundle lists, and for the items too.
func (b *Bundle) VerifyAll(ctx context.Context, items ...Item) error {
	var listed []Item
	for _, e := range b.Contents() {
		listed = append(listed, e.Item)
	}
	all := b.locateEach(append(listed, items...))
	for i, l := range all {
		others, problem := b.find(b.images[l.Item.key()].Others)
		all[i].blobs, all[i].Cause = append(l.blobs, others...), cmp.Or(l.Cause, problem)
	}
	for _, v := range b.volumes {
		if v.index.SBOM != (Blob{}) {
			blobs, problem := b.find([]Blob{v.index.SBOM})
			all = append(all, located{Problem{Item{Kind: KindFile, Name: sbomName}, problem}, blobs})
		}
	}
	return b.verify(ctx, all)
}

type located struct {
	Problem
	blobs []stored
}

func (b *Bundle) locateEach(items []Item) []located {
	var all []located
	seen := map[Item]bool{}
	for _, item := range items {
		if !seen[item.key()] {
			seen[item.key()] = true
			blobs, problem := b.locate(item)
			all = append(all, located{Problem{item, problem}, blobs})
		}
	}
	return all
}

func (b *Bundle) verify(ctx context.Context, all []located) error {
	results := map[Blob]*error{}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, l := range all {
		for _, s := range l.blobs {
			if results[s.Blob] != nil {
				continue
			}
			result := new(error)
			results[s.Blob] = result
			group.Go(func() error {
				*result = s.verify(ctx)
				return ctx.Err()
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}

	var problems []Problem
	altered := false
	for _, l := range all {
		for _, s := range l.blobs {
			if err := *results[s.Blob]; err != nil {
				l.Cause, altered = err.Error(), true
			}
		}
		if l.Cause != "" {
			problems = append(problems, l.Problem)
		}
	}
	if len(problems) > 0 {
		return b.refuse(altered, problems...)
	}
	return nil
}

func (s stored) verify(ctx context.Context) error {
	hash, r, buf := sha256.New(), s.section(), make([]byte, min(s.Size+1, 256<<10))
	for ctx.Err() == nil {
		n, err := r.Read(buf)
		hash.Write(buf[:n])
		switch {
		case err == nil:
		case !errors.Is(err, io.EOF):
			return err
		case hex.EncodeToString(hash.Sum(nil)) != s.hex():
			return errors.New("its bytes do not have the SHA-256 in the index")
		default:
			return nil
		}
	}
	return ctx.Err()
}

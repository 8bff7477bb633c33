package supply

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

func (s *Stock) takeInventory(ctx context.Context, h *runtime.Host) error {
	needed := s.Needs(h, s.want.Versions)
	have, err := s.held(ctx, h, needed)
	if err != nil {
		return err
	}
	fate, installed := s.want.ProgramsOn(h), s.Needs(h, s.want.Found.Host(h.Name).Versions)
	s.lacking.Set(h, slices.DeleteFunc(needed, func(item artifact.Item) bool {
		digest, present := have[item]
		wanted, known := s.digest(item)
		// No run fails, and none goes online, for crictl alone.
		isOptional := item.Name == "crictl" && !known && (fate == plan.Keep || s.IsOffline())
		if item.Name == "crictl" {
			s.crictl.Set(h, present || !isOptional)
		}
		switch {
		case !present:
			return isOptional
		case isSource(item):
			return !known || digest == wanted
		case item.Kind == artifact.KindImage:
			// A pulled image has the digest of the registry's index, not the artifact's.
			return !known || s.want.Pulls() || digest == wanted || digest == unknownDigest
		case fate == plan.Keep && !slices.Contains(installed, item):
			return true
		case known:
			return digest == wanted
		}
		sameVersion := fate != plan.Replace && slices.Contains(installed, item)
		return sameVersion || s.want.Foreign || isOptional
	}))
	return nil
}

// digest returns an item's digest, if that can be told without downloading.
func (s *Stock) digest(item artifact.Item) (string, bool) {
	b := s.supplier.AtHand()
	switch {
	case b == nil:
		return "", false
	case item.Kind == artifact.KindImage:
		image, err := b.Image(item)
		return image.Digest, err == nil
	}
	file, err := b.File(item)
	return file.SHA256, err == nil
}

// unknownDigest stands for an image that the host has to get by itself.
const unknownDigest = "unknown"

// held returns the digest of each item that the host has.
func (s *Stock) held(ctx context.Context, h *runtime.Host, items []artifact.Item) (map[artifact.Item]string, error) {
	var files, images []artifact.Item
	var queries []remote.Query
	for _, item := range items {
		switch item.Kind {
		case artifact.KindProgram:
			files, queries = append(files, item), append(queries, remote.Query{Path: s.want.ProgramPath(item.Name)})
		case artifact.KindChart, artifact.KindFile:
			files, queries = append(files, item), append(queries, remote.Query{Path: sourcePath(item)})
		case artifact.KindImage:
			images = append(images, item)
		}
	}
	have, err := s.heldImages(ctx, h, images)
	if err != nil {
		return nil, err
	}
	found, err := h.Conn().Stat(ctx, queries...)
	for i, file := range found {
		if file.Exists {
			have[files[i]] = file.SHA256
		}
	}
	return have, err
}

var listImages = sh.Read(scripts, "list-images")

func (s *Stock) heldImages(ctx context.Context, h *runtime.Host, images []artifact.Item) (map[artifact.Item]string, error) {
	have := map[artifact.Item]string{}
	if len(images) == 0 {
		return have, nil
	}
	out, err := h.Conn().Run(ctx, remote.Command{Script: listImages, Args: []string{s.want.Socket(), cluster.PinLabel, deadline.Seconds(ctx, 5*time.Second)}})
	if err != nil {
		return nil, err
	}
	digests := map[string]string{}
	for line := range strings.Lines(string(out.Stdout)) {
		if columns := strings.Fields(line); len(columns) > 2 {
			digests[columns[0]] = columns[2]
		}
	}
	pulls := s.want.Foreign && out.ExitCode != 0
	if pulls {
		report.Warnf(ctx, "ctr cannot reach containerd at %s, so this host has to pull the images itself", s.want.Socket())
	}
	// The next stage asks again, once containerd runs.
	isUntold := pulls || (s.want.Mends && out.ExitCode != 0)
	for _, item := range images {
		if digest, ok := digests[s.want.ImageName(item)]; ok {
			have[item] = digest
		} else if isUntold {
			have[item] = unknownDigest
		}
	}
	return have, nil
}

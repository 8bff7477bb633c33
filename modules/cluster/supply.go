package cluster

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// supplyTimeout leaves time for a download over a slow line.
const supplyTimeout = 6 * time.Hour

// Supply lists what each host lacks and verifies just that, so a run that sends
// nothing reads nothing. It follows the survey, and precedes every change.
func Supply(s *State) pipeline.Module {
	return pipeline.Module{
		Name:     "artifact",
		Required: true,
		Tasks: []task.Task{
			task.LocalTask{Name: "addons", Desc: "Find the add-ons' images", Timeout: supplyTimeout, Plan: s.discover},
			task.RemoteTask{Name: "inventory", Desc: "List what the hosts lack", Action: action.Look(s.takeInventory)},
			task.LocalTask{Name: "verify", Desc: "Verify what will be sent", Timeout: supplyTimeout, Plan: s.verify},
		},
	}
}

// Lacks returns the items of a kind that h has yet to receive.
func (s *State) Lacks(h *runtime.Host, kind artifact.Kind) []artifact.Item {
	return slices.DeleteFunc(slices.Clone(s.lacking.Get(h)), func(i artifact.Item) bool { return i.Kind != kind })
}

func (s *State) verify(ctx context.Context, rt *runtime.Runtime) (_ action.Plan, err error) {
	var all []artifact.Item
	for _, h := range rt.Hosts() {
		for _, item := range s.lacking.Get(h) {
			filled := item.Kind == artifact.KindImage && s.Pulls() && !s.Pushes()
			if !filled && !slices.Contains(all, item) {
				all = append(all, item)
			}
		}
	}
	if len(all) > 0 {
		s.Bundle, err = s.Supplier.Get(ctx, s.Versions, all)
	}
	return action.Plan{}, err
}

// Needs lists what h must have to run those versions.
func (s *State) Needs(h *runtime.Host, v artifact.Versions) []artifact.Item {
	items := artifact.Needs(s.Cluster, v, h.Host, h.Facts.Arch)
	if h.Has(config.RoleKubernetes) {
		items = append(items, s.extras(h.Facts.Arch)...)
	}
	return slices.DeleteFunc(items, func(i artifact.Item) bool {
		return s.Parts != nil && !slices.Contains(s.Parts, i.Part) ||
			isRuntime(i) && s.Host(h).ForeignContainerd != ""
	})
}

func (s *State) takeInventory(ctx context.Context, h *runtime.Host) error {
	needed := s.Needs(h, s.Versions)
	have, err := s.held(ctx, h, needed)
	if err != nil {
		return err
	}
	member := s.IsMember(h) && (s.Rebuilds == nil || !s.Rebuilds(h))
	installed := s.Needs(h, s.Host(h).Versions)
	s.lacking.Set(h, slices.DeleteFunc(needed, func(item artifact.Item) bool {
		digest, present := have[item]
		wanted, known := s.digest(item)
		switch {
		case !present:
			return false
		case item.Kind == artifact.KindImage:
			// A pulled image has the digest of the registry's index, not the artifact's.
			return !known || s.Pulls() || digest == wanted || digest == unknownDigest
		case member && !slices.Contains(installed, item):
			return !s.Upgrades || known && digest == wanted
		case known:
			return digest == wanted
		}
		return member || s.Foreign
	}))
	return nil
}

// digest returns an item's digest, if that can be told without downloading.
func (s *State) digest(item artifact.Item) (string, bool) {
	b := s.Supplier.AtHand()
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
func (s *State) held(ctx context.Context, h *runtime.Host, items []artifact.Item) (map[artifact.Item]string, error) {
	var programs, images []artifact.Item
	var queries []remote.Query
	for _, item := range items {
		switch item.Kind {
		case artifact.KindProgram:
			programs, queries = append(programs, item), append(queries, remote.Query{Path: s.ProgramPath(item.Name)})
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
			have[programs[i]] = file.SHA256
		}
	}
	return have, err
}

// PinLabel keeps the kubelet from collecting an image. It is set last, so an
// image without it counts as not imported.
const PinLabel = "io.cri-containerd.pinned"

var listImages = sh.Read(scripts, "list-images")

func (s *State) heldImages(ctx context.Context, h *runtime.Host, images []artifact.Item) (map[artifact.Item]string, error) {
	have := map[artifact.Item]string{}
	if len(images) == 0 {
		return have, nil
	}
	out, err := h.Conn().Run(ctx, remote.Command{Script: listImages, Args: []string{s.Socket(), PinLabel, deadline.Seconds(ctx, 5*time.Second)}})
	if err != nil {
		return nil, err
	}
	digests := map[string]string{}
	for line := range strings.Lines(string(out.Stdout)) {
		if columns := strings.Fields(line); len(columns) > 2 {
			digests[columns[0]] = columns[2]
		}
	}
	pulls := s.Foreign && out.ExitCode != 0
	if pulls {
		report.Warnf(ctx, "ctr cannot reach containerd at %s, so this host has to pull the images itself", s.Socket())
	}
	for _, item := range images {
		if digest, ok := digests[s.ImageName(item)]; ok {
			have[item] = digest
		} else if pulls {
			have[item] = unknownDigest
		}
	}
	return have, nil
}

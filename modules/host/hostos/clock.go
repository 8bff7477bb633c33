package hostos

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

const timeBlock block = "time"

const timesyncdConf = "/etc/systemd/timesyncd.conf.d/kubekeel.conf"

// clock sets a host's time servers. Without servers or clients, it gives the old ones back.
type clock struct {
	Traits
	servers []string
	// clients are the addresses that this host gives the time to.
	clients []string
}

// ServesTime reports whether system.ntpServers names the host.
func ServesTime(c *config.Cluster, h config.Host) bool {
	return slices.ContainsFunc(c.System.NTPServers, func(server string) bool { return names(server, h) })
}

func names(server string, h config.Host) bool {
	return strings.EqualFold(server, h.Name) || server == h.InternalAddress.String()
}

func clockFor(c *config.Cluster, on config.Host, t Traits) clock {
	k, serves := clock{Traits: t}, ServesTime(c, on)
	for _, server := range c.System.NTPServers {
		switch i := slices.IndexFunc(c.Hosts, func(h config.Host) bool { return names(server, h) }); {
		case i < 0:
			k.servers = append(k.servers, server)
		case c.Hosts[i].Name != on.Name:
			k.servers = append(k.servers, c.Hosts[i].InternalAddress.String())
		}
	}
	for _, h := range c.Hosts {
		if serves && h.Name != on.Name {
			k.clients = append(k.clients, h.InternalAddress.String())
		}
	}
	return k
}

func (k clock) wanted() bool { return k.servers != nil || k.clients != nil }

// Plan implements [action.Action].
func (k clock) Plan(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	var configure action.Action
	service := action.Service{Name: "chronyd", State: action.Running, Enabled: new(true), Scope: kube.Scope}
	switch {
	case k.ChronyConf != "":
		configure, service.RestartOn = action.Edit{Path: k.ChronyConf, Change: k.chronyConf}, []string{k.ChronyConf}
		if path.Dir(k.ChronyConf) == "/etc/chrony" {
			service.Name = "chrony" // Debian's, where chronyd is only an alias
		}
	case k.wanted() && (!k.Timesyncd || k.clients != nil):
		return action.Plan{}, action.Permanent(errors.New("system.ntpServers needs chrony on this host\n  Install it, then run the same command again."))
	default:
		configure, service.Name, service.RestartOn = k.timesyncdConf(), "systemd-timesyncd", []string{timesyncdConf}
	}
	if !k.wanted() {
		service.State, service.Enabled = "", nil
	}
	first, err := configure.Plan(ctx, h)
	if err != nil {
		return first, err
	}
	second, err := service.Plan(ctx, h)
	if err != nil || (first.Apply == nil && second.Apply == nil) {
		return second, err
	}
	return action.Change(first.Diff+second.Diff, func(ctx context.Context) error {
		if first.Apply != nil {
			if _, err := first.Apply(ctx); err != nil {
				return err
			}
		}
		if err := action.Do(ctx, h, service); err != nil || !k.wanted() {
			return err
		}
		return checkRuns(ctx, h, service.Name)
	}), nil
}

// checkRuns catches a start that systemd skips, as it does where a host may not set the clock.
func checkRuns(ctx context.Context, h *runtime.Host, unit string) error {
	out, err := h.Conn().Run(ctx, remote.Command{Script: `systemctl -q is-active "$1" || { journalctl -qn 1 -o cat -u "$1"; exit 1; }`, Args: []string{unit}})
	if err != nil || out.ExitCode == 0 {
		return err
	}
	return fmt.Errorf("%s does not run: %s\n  If this host is a container, it has its machine's time: take system.ntpServers out of the file.", unit, bytes.TrimSpace(out.Stdout))
}

func (k clock) timesyncdConf() action.Action {
	if !k.wanted() {
		return action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
			return action.Change("remove "+timesyncdConf+"\n", func(ctx context.Context) error { return h.Conn().Remove(ctx, timesyncdConf) }), nil
		})
	}
	text := "# Written by kk.\n[Time]\nNTP=\nNTP=" + strings.Join(k.servers, " ") + "\n"
	return action.Copy{Source: action.Bytes([]byte(text)), Dest: timesyncdConf, Mode: 0o644, Scope: kube.Scope}
}

var (
	namesSource = regexp.MustCompile(`(?i)^\s*(server|pool|sourcedir)\s+\S`)
	readsFolder = regexp.MustCompile(`(?im)^\s*(confdir|sourcedir)\s`)
)

// chronyConf comments out the host's own sources if the file gives it others.
func (k clock) chronyConf(text string) (string, error) {
	text, err := timeBlock.replace(k.ChronyConf, text, "")
	if text = mapLines(text, enableLine); err != nil || !k.wanted() {
		return text, err
	}
	var b strings.Builder
	for _, server := range k.servers {
		fmt.Fprintf(&b, "server %s iburst\n", server)
	}
	for _, client := range k.clients {
		fmt.Fprintf(&b, "allow %s\n", client)
	}
	if k.clients != nil {
		// In an air gap a server has no source. Of several, orphan makes one lead.
		b.WriteString("local stratum 10 orphan\n")
	}
	if k.servers != nil {
		b.WriteString("makestep 1 3\n")
		// A source with NTS, wherever it is named, would keep chrony from trusting the others.
		// The directives that read folders came with this one, in chrony 4.0.
		if readsFolder.MatchString(text) {
			b.WriteString("authselectmode ignore\n")
		}
		text = mapLines(text, func(line string) string {
			if namesSource.MatchString(line) {
				return disabled + line
			}
			return line
		})
	}
	return timeBlock.replace(k.ChronyConf, text, b.String())
}

// keptSuffix marks the copy of a file as it was before kk.
const keptSuffix = ".before-kubekeel"

// timezone needs no D-Bus, which timedatectl does. With no zone it gives the old one back.
func timezone(zone string) action.Action {
	if zone == "" {
		return action.Command{Args: []string{keptSuffix}, Script: restoreZone}
	}
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		args := []string{zone, keptSuffix}
		out, err := h.Run(ctx, remote.Command{Script: `readlink /etc/localtime || true`})
		if err != nil || strings.HasSuffix(string(out.Stdout), "/zoneinfo/"+zone+"\n") {
			return action.Plan{}, err
		}
		return action.Change("time zone -> "+zone+"\n", func(ctx context.Context) error {
			_, err := h.Run(ctx, remote.Command{Script: setZone, Args: args})
			return err
		}), nil
	})
}

var setZone = sh.Read(scripts, "set-zone")

var restoreZone = sh.Read(scripts, "restore-zone")

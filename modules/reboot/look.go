package reboot

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

const markName = "reboot"

// Look asks a host how far it has come.
func Look(ctx context.Context, o Options, h *runtime.Host) (Host, error) {
	found := Host{Host: h.Host}
	text, err := h.Conn().Mark(ctx, markName)
	_ = json.Unmarshal([]byte(text), &found.mark) // what cannot be read is no mark
	if err == nil && o.IfNeeded {
		found.needed, err = isNeeded(ctx, h)
	}
	return found, err
}

var neededScript = sh.Read(scripts, "needed")

func isNeeded(ctx context.Context, h *runtime.Host) (bool, error) {
	out, err := h.Run(ctx, remote.Command{Script: neededScript})
	said := strings.TrimSpace(string(out.Stdout))
	if err == nil && said != "yes" && said != "no" {
		err = refusal.New("Install "+said+" there, or leave out --if-needed.", "%s cannot tell whether it needs a reboot", h.Name)
	}
	return said == "yes", err
}

func (o Options) setMark(ctx context.Context, h *runtime.Host, s stage, boot string) error {
	text, err := json.Marshal(mark{Stage: s, Boot: boot, Hosts: o.Hosts, At: time.Now().UTC()})
	if err != nil {
		return err
	}
	return h.Conn().SetMark(ctx, kube.Scope, markName, string(text))
}

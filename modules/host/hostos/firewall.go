package hostos

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// firewall is how one product is told what to let in. A rule is one line in its own words.
type firewall struct {
	// trust, route and port make the rules for an address range, a pod network and a TCP port.
	trust, port string
	route       []string
	// list is a script that prints the rules that survive a reboot.
	list string
	// commands returns the calls that add, or else remove, the rules.
	commands func(add bool, rules []string) [][]string
}

var firewalls = map[string]firewall{
	// What comes from a trusted source is forwarded too, so pods need no more.
	"firewalld": {
		trust: "source=%s", port: "port=%d/tcp",
		list:     firewalldRules,
		commands: firewalldCommands,
	},
	"ufw": {
		trust: "allow from %s", port: "allow %d/tcp", route: []string{"route allow from %s", "route allow to %s"},
		list:     ufwRules,
		commands: ufwCommands,
	},
}

// firewalldCommands changes the running and the stored rules, since a reload
// would drop what others have not stored.
func firewalldCommands(add bool, rules []string) [][]string {
	verb := "--remove-"
	if add {
		verb = "--add-"
	}
	var sources, ports []string
	for _, rule := range rules {
		if strings.HasPrefix(rule, "source=") {
			sources = append(sources, verb+rule)
		} else {
			ports = append(ports, verb+rule)
		}
	}
	var commands [][]string
	for _, program := range [][]string{{"firewall-cmd"}, {"firewall-cmd", "--permanent"}} {
		if sources != nil {
			commands = append(commands, slices.Concat(program, []string{"--zone=trusted"}, sources))
		}
		if ports != nil {
			commands = append(commands, slices.Concat(program, ports))
		}
	}
	return commands
}

func ufwCommands(add bool, rules []string) [][]string {
	var commands [][]string
	for _, rule := range rules {
		words := strings.Fields(rule)
		if !add {
			words = slices.Insert(words, slices.Index(words, "allow"), "delete")
		}
		commands = append(commands, append([]string{"ufw"}, words...))
	}
	return commands
}

// opening is the rules that a host's firewall should have for the cluster. The
// zero opening removes those that kk added.
type opening struct {
	product string
	rules   []string
	// filtersServices says that a Service's traffic ends at the node, as under IPVS.
	// Otherwise it is translated and forwarded, which the firewall allows.
	filtersServices bool
}

// openingFor trusts the cluster's own addresses, since pods, tunnels and add-ons
// use ports and protocols that kk cannot list. Others get only the API.
func openingFor(want plan.Cluster, on config.Host, product string) opening {
	f, o := firewalls[product], opening{product: product}
	for _, h := range want.Hosts {
		if h.Name == on.Name {
			continue
		}
		o.rules = append(o.rules, fmt.Sprintf(f.trust, h.InternalAddress))
		if h.InternalAddressIPv6.IsValid() {
			o.rules = append(o.rules, fmt.Sprintf(f.trust, h.InternalAddressIPv6))
		}
	}
	if on.Has(config.RoleKubernetes) {
		o.filtersServices = want.ProxyMode == config.ProxyIPVS
		for _, pods := range want.Network.PodCIDRs {
			for _, format := range append([]string{f.trust}, f.route...) {
				o.rules = append(o.rules, fmt.Sprintf(format, pods))
			}
		}
	}
	if on.Has(config.RoleControlPlane) {
		o.rules = append(o.rules, fmt.Sprintf(f.port, want.APIPort()))
	}
	return o
}

// firewallMark holds the product and then, one a line, the rules that kk added.
const firewallMark = "os/firewall"

// Plan implements [action.Action].
func (o opening) Plan(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	if o.filtersServices {
		report.Warnf(ctx, "under IPVS, %s turns away outside clients of NodePort and LoadBalancer Services\n  Open those Services' ports in it on every node, or choose another kubernetes.proxyMode.", o.product)
	}
	text, err := h.Conn().Mark(ctx, firewallMark)
	if err != nil || (text == "" && o.product == "") {
		return action.Plan{}, err
	}
	recorded := strings.Split(text, "\n")
	product, ours := cmp.Or(o.product, recorded[0]), recorded[1:]
	f := firewalls[product]
	out, err := h.Run(ctx, remote.Command{Script: f.list})
	if err != nil && o.product == "" && out.ExitCode > 0 {
		report.Warnf(ctx, "%s does not answer, so it keeps these rules: %s", product, strings.Join(ours, "; "))
		return action.Plan{}, nil
	}
	if err != nil {
		return action.Plan{}, err
	}
	present := strings.Split(string(out.Stdout), "\n")
	// A rule that was there before kk is neither added nor ever removed.
	add := without(o.rules, present)
	remove := without(without(ours, o.rules), without(ours, present))
	commands := slices.Concat(f.commands(true, add), f.commands(false, remove))
	if len(commands) == 0 {
		return action.Plan{}, nil
	}
	var script strings.Builder
	for _, command := range commands {
		script.WriteString(remote.Quote(command...) + "\n")
	}
	note := func(ctx context.Context, rules []string) error {
		return h.Conn().SetMark(ctx, kube.Scope, firewallMark, strings.Join(append([]string{product}, rules...), "\n"))
	}
	ours = append(without(ours, add), add...)
	return action.Change(mapLines(script.String(), func(line string) string { return "$ " + line }), func(ctx context.Context) error {
		if err := note(ctx, ours); err != nil {
			return err
		}
		if _, err := h.Run(ctx, remote.Command{Script: "set -e\n" + script.String()}); err != nil {
			return err
		}
		return note(ctx, without(ours, remove))
	}), nil
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(some, s) })
}

var firewalldRules = sh.Read(scripts, "firewalld-rules")

var ufwRules = sh.Read(scripts, "ufw-rules")

package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// setting is what the hosts must be fit for.
type setting struct {
	plan.Cluster
	stock    *supply.Stock
	balancer func() config.LoadBalancer
}

// scene is what the checks judge. They are pure functions of it.
type scene struct {
	setting
	// all are the hosts that answered, in the file's order.
	all []*subject
	// blocked holds the connections that failed.
	blocked []attempt
}

type check struct {
	name  string
	judge func(s scene, h *subject, f *findings)
	// always makes the check refuse a member too, which the run would damage.
	always bool
	// byHook says that a preInstall hook is a usual way to mend what it finds.
	byHook bool
}

// checks is the table in docs/hosts.md.
var checks = []check{
	{name: "os", judge: checkOS},
	{name: "arch", judge: checkArch, always: true},
	{name: "cpu", judge: checkCPU},
	{name: "kernel", judge: checkKernel, byHook: true},
	{name: "cgroups", judge: checkCgroups},
	{name: "memory", judge: checkMemory},
	{name: "disk", judge: checkDisk, byHook: true},
	{name: "folders", judge: checkFolders, byHook: true},
	{name: "start", judge: checkStart, byHook: true},
	{name: "commands", judge: checkCommands, byHook: true},
	{name: "timezone", judge: checkTimezone, byHook: true},
	{name: "prepared", judge: checkPrepared, byHook: true},
	{name: "selinux", judge: checkSELinux, always: true, byHook: true},
	{name: "leftovers", judge: checkLeftovers},
	{name: "containerd", judge: checkContainerd, byHook: true},
	{name: "address", judge: checkAddress, always: true},
	{name: "routes", judge: checkRoutes, byHook: true},
	{name: "domain", judge: checkDomain, byHook: true},
	{name: "ports", judge: checkPorts},
	{name: "reach", judge: checkReach},
	{name: "clock", judge: checkClock, byHook: true},
	{name: "clones", judge: checkClones},
}

// Names lists the checks that --ignore-preflight can name.
func Names() []string {
	names := make([]string, len(checks))
	for i, c := range checks {
		names[i] = c.name
	}
	return names
}

// judge runs the checks on one host. Unless thorough, it leaves a member mostly alone.
func (s scene) judge(h *subject, thorough bool) []finding {
	var all []finding
	for _, c := range checks {
		// What a newcomer cannot reach is as likely to be on a member.
		binding := h.newcomer || c.always || c.name == "reach"
		if !binding && !thorough {
			continue
		}
		var found findings
		c.judge(s, h, &found)
		for _, f := range found {
			f.Check = c.name
			if !binding || slices.Contains(s.IgnoreChecks, c.name) {
				f.Severity = warning
			}
			if f.mender == "" && h.hooked && c.byHook {
				f.mender = "a preInstall hook may mend this"
			}
			all = append(all, f)
		}
	}
	return all
}

// mendedBy says that a step of this run may mend the latest finding.
func (f findings) mendedBy(format string, args ...any) {
	f[len(f)-1].mender = fmt.Sprintf(format, args...)
}

func (h *subject) describe() string {
	f := h.Facts
	return fmt.Sprintf("%s, %s, kernel %s, %s, %s", strings.TrimSpace(f.OS+" "+f.OSVersion), f.Arch, f.Kernel, plural(f.CPUs, "CPU"), size(f.Memory))
}

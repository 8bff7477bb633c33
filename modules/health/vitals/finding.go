package vitals

import (
	"cmp"
	"fmt"
	"slices"
)

// Layer is where a finding lies. Each layer needs those before it, so the lowest finding is the likeliest cause.
type Layer int

// The layers.
const (
	Reach Layer = iota
	Settings
	Runtime
	Units
	Certificates
	Manifests
	Etcd
	APIServer
	ControlPlane
	API
	Objects
	Nodes
	Proxy
	Workloads
	Paths
	Services
)

// Finding is something that is wrong, and what to do about it.
type Finding struct {
	Layer Layer
	// Host is empty for a finding about the cluster as a whole.
	Host            string
	Problem, Remedy string
	// Warning says that nothing is broken yet.
	Warning bool
	// Lasting says that waiting will not cure it.
	Lasting bool
	// Subject tells a host's findings of one layer apart, whatever their words.
	Subject string
}

func (f Finding) String() string {
	if f.Remedy == "" {
		return f.Problem
	}
	return f.Problem + "; " + f.Remedy
}

// Findings are sorted by [Findings.Problems].
type Findings []Finding

// Mend is the remedy for all that kk sets up.
const Mend = "run kk create cluster"

// Add appends a finding, with the formatted text as its Problem.
func (fs *Findings) Add(f Finding, format string, args ...any) {
	f.Problem = fmt.Sprintf(format, args...)
	*fs = append(*fs, f)
}

// Problems leaves out the warnings, and puts the likeliest cause first.
func (fs Findings) Problems() Findings {
	problems := slices.DeleteFunc(slices.Clone(fs), func(f Finding) bool { return f.Warning })
	slices.SortStableFunc(problems, func(a, b Finding) int { return cmp.Compare(a.Layer, b.Layer) })
	return problems
}

// Since leaves out the problems that a host had before.
func (fs Findings) Since(before Findings) Findings {
	return slices.DeleteFunc(fs.Problems(), func(f Finding) bool {
		return slices.ContainsFunc(before.Problems(), func(b Finding) bool { return b.Host == f.Host && b.Layer == f.Layer && b.Subject == f.Subject })
	})
}

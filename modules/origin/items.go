package origin

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/runtime/config"
)

// A list or a mapping is filled item by item. One that the file had at the adoption is the file's
// from then on, so it does not come back when the file drops it.

// states notes an item of the file's.
func (f *Filling) states(key, item string) { f.stated = append(f.stated, key+" "+item) }

// holds reports whether a live item stands in for one that the file lacks.
func (f *Filling) holds(key, item string) bool {
	name := key + " " + item
	return !slices.Contains(f.stated, name) && !slices.Contains(f.origin.Stated, name)
}

// dropped reports whether the file had an item at the adoption, and has it no more.
func (f *Filling) dropped(key, item string) bool {
	return !f.holds(key, item) && !slices.Contains(f.stated, key+" "+item)
}

func (f *Filling) names(key string, file, live []string) []string {
	for _, name := range file {
		if f.states(key, name); !slices.Contains(live, name) {
			f.differ(key, "", name)
		}
	}
	return f.union(key, file, live)
}

func (f *Filling) union(key string, file, live []string) []string {
	all := slices.Clone(file)
	for _, item := range file {
		f.states(key, item)
	}
	for _, item := range live {
		if f.holds(key, item) {
			all = append(all, item)
		}
	}
	return all
}

func (f *Filling) flags(key string, file []config.Arg, live []string) []config.Arg {
	has := ParseFlags(live)
	all := slices.Clone(file)
	for _, arg := range file {
		f.states(key, arg.Name)
		if !slices.ContainsFunc(has, func(a config.Arg) bool { return a.Name == arg.Name && sameValue(a.Value, arg.Value) }) {
			f.differ(arg.Name+" in "+key, ValueOf(has, arg.Name), arg.Value)
		}
	}
	for _, arg := range has {
		if f.holds(key, arg.Name) {
			all = append(all, arg)
		} else if f.dropped(key, arg.Name) {
			f.differ(arg.Name+" in "+key, arg.Value, "")
		}
	}
	return all
}

// ParseFlags reads items of the form NAME=VALUE.
func ParseFlags(items []string) (args []config.Arg) {
	for _, item := range items {
		name, value, _ := strings.Cut(item, "=")
		args = append(args, config.Arg{Name: name, Value: value})
	}
	return args
}

// ValueOf returns the value that arguments give a flag, or "". As on a command line, the last wins.
func ValueOf(args []config.Arg, name string) (value string) {
	for _, arg := range args {
		if arg.Name == name {
			value = arg.Value
		}
	}
	return value
}

func (f *Filling) gates(file, live map[string]bool) map[string]bool {
	const key = "kubernetes.featureGates"
	all := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(file)) {
		var has string
		if on, set := live[name]; set {
			has = strconv.FormatBool(on)
		}
		f.states(key, name)
		f.differ(name+" in "+key, has, strconv.FormatBool(file[name]))
		all[name] = file[name]
	}
	for name, on := range live {
		if f.holds(key, name) {
			all[name] = on
		}
	}
	return all
}

func (f *Filling) object(key string, file, live config.Object) (filled config.Object) {
	_ = filled.UnmarshalYAML(f.mapping(key, "", file.Node(), live.Node())) // it is a mapping
	return filled
}

// mapping returns the file's, with the live keys that hold. Either may be nil.
func (f *Filling) mapping(key, path string, file, live *yaml.Node) *yaml.Node {
	all := &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map"}
	for name, value := range Pairs(file) {
		has := Child(live, name.Value)
		if value.Kind == yaml.MappingNode && (has == nil || has.Kind == yaml.MappingNode) {
			value = f.mapping(key, path+name.Value+".", value, has)
		} else {
			f.states(key, path+name.Value)
			f.differ(key+"."+path+name.Value, Flow(has), Flow(value))
		}
		all.Content = append(all.Content, name, value)
	}
	for name, value := range Pairs(live) {
		if Child(file, name.Value) != nil || !f.holds(key, path+name.Value) {
			continue
		}
		if value.Kind == yaml.MappingNode {
			if value = f.mapping(key, path+name.Value+".", nil, value); len(value.Content) == 0 {
				continue
			}
		}
		all.Content = append(all.Content, name, value)
	}
	return all
}

// sameValue takes 1m and 1m0s for the same.
func sameValue(a, b string) bool {
	first, errA := time.ParseDuration(a)
	second, errB := time.ParseDuration(b)
	return a == b || (errA == nil && errB == nil && first == second)
}

package controlplane

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/modules/control/planefiles"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// mount is a file or a folder of the host's that a component's flag names.
type mount struct {
	Name, Path, Type string
	Writes           bool
	// From is the path on the host, if that is another.
	From string
}

// namesPath matches the flags that take one. Others may have a slash in front too, as etcd-prefix does.
var namesPath = regexp.MustCompile(`(file|config|-dir|-path|-ca)$`)

// mounted is what kubeadm, or kk's own audit settings, give a component anyway.
func mounted(want plan.Cluster, component string) []string {
	paths := []string{"/etc/kubernetes/pki", "/etc/ssl/certs", "/etc/ca-certificates", "/usr/share/ca-certificates", "/etc/pki/tls/certs", "/etc/pki/ca-trust", "/dev"}
	switch component {
	case "kube-scheduler":
		return []string{"/etc/kubernetes/scheduler.conf"}
	case "kube-controller-manager":
		return append(paths, "/etc/kubernetes/controller-manager.conf", "/usr/libexec/kubernetes")
	}
	if access := want.EtcdKind().ForAPIServer(nil); access != nil {
		paths = append(paths, path.Dir(access.CAFile))
	}
	if audits(want) {
		paths = append(paths, path.Dir(planefiles.AuditPolicy), path.Dir(auditLogPath))
	}
	return paths
}

// tooWide reports whether a folder holds far more than one component should see.
func tooWide(folder string) bool {
	return strings.Count(folder, "/") < 2 || slices.Contains([]string{"/etc/kubernetes", "/etc/ssl", "/var/lib", "/var/log", "/usr/local"}, folder)
}

// mounts returns what the file's flags for a component need. A file comes with its folder,
// so that it can name others beside it, and be replaced while the component runs.
func mounts(want plan.Cluster, component string, args []config.Arg) (all []mount) {
	has := mounted(want, component)
	for _, m := range inheritedMounts(want, component) {
		if !slices.Contains(has, m.Path) {
			all, has = append(all, m), append(has, m.Path)
		}
	}
	// Mounted by itself, a file changes for a component only as that restarts.
	for _, f := range want.PlaneFiles.Files {
		if reads(component, args, f.Path) {
			all = slices.DeleteFunc(all, func(m mount) bool { return m.Path == f.Path })
			all, has = append(all, mount{Name: f.Volume(), Path: f.Path, Type: "File"}), append(has, f.Path)
		}
	}
	for _, arg := range args {
		file := path.Clean(arg.Value)
		holds := func(folder string) bool { return file == folder || strings.HasPrefix(file, folder+"/") }
		if !path.IsAbs(file) || !namesPath.MatchString(arg.Name) || slices.ContainsFunc(has, holds) {
			continue
		}
		m := mount{Name: "file-" + strconv.Itoa(len(all)+1), Path: path.Dir(file), Type: "Directory", Writes: writes(arg)}
		switch {
		case strings.HasSuffix(arg.Name, "-dir"):
			m.Path = file
		case tooWide(m.Path):
			m.Path, m.Type = file, "File"
		}
		if m.Writes {
			m.Type += "OrCreate"
		}
		all, has = append(all, m), append(has, m.Path)
	}
	return all
}

// reads reports whether a component gets one of the files that kk sends. The others need a flag that names it or a file beside it.
func reads(component string, args []config.Arg, file string) bool {
	return component == "kube-apiserver" || slices.ContainsFunc(args, func(arg config.Arg) bool {
		return arg.Value == file || (path.Dir(arg.Value) == path.Dir(file) && !tooWide(path.Dir(file)))
	})
}

// inheritedMounts are those that an adopted cluster's component had beyond kubeadm's own.
func inheritedMounts(want plan.Cluster, component string) (all []mount) {
	if want.Origin == nil {
		return nil
	}
	for _, m := range want.Origin.Mounts {
		if m.Component == component {
			all = append(all, mount{Name: "had-" + strconv.Itoa(len(all)+1), Path: m.MountPath, From: m.HostPath, Type: m.Type, Writes: !m.ReadOnly})
		}
	}
	return all
}

// writes reports whether a flag names a file or folder that the component makes.
func writes(arg config.Arg) bool {
	return arg.Name == "audit-log-path" || strings.HasSuffix(arg.Name, "-dir")
}

// Inputs returns those of the flags that name a file which the host must have.
func Inputs(args []config.Arg) []config.Arg {
	return slices.DeleteFunc(slices.Clone(args), func(arg config.Arg) bool {
		// kubeadm and kk make these.
		isOurs := strings.HasPrefix(arg.Value, pki.Dir) || strings.HasSuffix(arg.Value, ".conf") || arg.Value == planefiles.AuditPolicy || strings.HasPrefix(arg.Value, "/etc/ssl/etcd/")
		return !path.IsAbs(arg.Value) || !namesPath.MatchString(arg.Name) || writes(arg) || isOurs
	})
}

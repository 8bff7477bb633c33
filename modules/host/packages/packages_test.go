package packages

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/fleet"
	"github.com/kubekeel/kubekeel/test/sshd"
)

// samples are packages that each hold the file /opt/NAME. app needs lib by
// another name, lib needs base, and nothing needs spare.
var samples = []struct{ name, needs, provides string }{
	{"app", "libthing", ""}, {"lib", "base", "libthing"}, {"base", "", ""}, {"spare", "", ""}, {"broken", "absent", ""},
}

func write(t *testing.T, path, text string) {
	expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o644))
}

func tool(t *testing.T, args ...string) {
	if out, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v; these tests need Debian's dpkg-dev and rpm\n%s", args[0], err, out)
	}
}

func header(key, value string) string {
	if value == "" {
		return ""
	}
	return key + ": " + value + "\n"
}

func buildDebs(t *testing.T, dir string) {
	for _, p := range samples {
		root := t.TempDir()
		write(t, filepath.Join(root, "opt", p.name), p.name)
		write(t, filepath.Join(root, "DEBIAN/control"), "Package: "+p.name+"\nVersion: 1:1.0\nArchitecture: all\nMaintainer: none\nDescription: sample\n"+
			header("Depends", p.needs)+header("Provides", p.provides))
		tool(t, "dpkg-deb", "-Znone", "--build", root, filepath.Join(dir, p.name+"_1%3a1.0_all.deb"))
	}
}

func buildRPMs(t *testing.T, dir string) {
	spec := "Name: samples\nVersion: 1\nRelease: 1\nSummary: sample\nLicense: none\nBuildArch: noarch\n%description\n"
	install := "%install\nmkdir -p %{buildroot}/opt\n"
	for _, p := range samples {
		spec += fmt.Sprintf("%%package -n %s\nSummary: sample\n%s%s%%description -n %[1]s\n%%files -n %[1]s\n/opt/%[1]s\n",
			p.name, header("Requires", p.needs), header("Provides", p.provides))
		install += "touch %{buildroot}/opt/" + p.name + "\n"
	}
	top := t.TempDir()
	write(t, filepath.Join(top, "spec"), spec+install)
	tool(t, "rpmbuild", "-bb", "-D", "_topdir "+top, "-D", "_dbpath "+top, "-D", "_rpmdir "+dir, "-D", "_rpmfilename %%{NAME}-1-1.noarch.rpm", filepath.Join(top, "spec"))
}

func bundleOf(t *testing.T, dir, id, version, arch string) *artifact.Bundle {
	builder := artifact.NewBuilder(t.TempDir())
	defer builder.Close()
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, file := range files {
		content, err := os.ReadFile(file)
		expect.NoError(t, err)
		expect.NoError(t, builder.AddFile(artifact.OSPackage(id, version, arch, filepath.Base(file)), strings.NewReader(string(content))))
	}
	var out strings.Builder
	_, err := builder.WriteTo(&out)
	expect.NoError(t, err)
	path := filepath.Join(t.TempDir(), "artifact.tar")
	write(t, path, out.String())
	b, err := artifact.Open(path)
	expect.NoError(t, err)
	t.Cleanup(func() { b.Close() })
	return b
}

func install(t *testing.T, rt *runtime.Runtime, from supply.Supplier, names ...string) (changed int, err error) {
	want := plan.Cluster{Spec: cluster.Spec{Cluster: config.Cluster{System: config.System{Debs: names, RPMs: names}}}}
	found := survey.New(want.Spec)
	look := pipeline.Pipeline{Modules: []pipeline.Module{{Name: "survey", Tasks: []task.Task{found.Hosts()}}}}
	_, err = look.Run(t.Context(), rt, pipeline.Options{})
	expect.NoError(t, err)
	want.Found = found.Found()
	stock := supply.New(want, progress.New(want), from)
	check, install := Check(want, stock), Install(want, stock)
	install.After = []string{check.Name}
	summary, err := pipeline.Pipeline{Name: "test", Modules: []pipeline.Module{check, install}}.Run(t.Context(), rt, pipeline.Options{})
	return summary.Changed, err
}

// The hosts have empty package databases and no repository.
const bareApt = `rm -rf /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/* /etc/apt/preferences.d/*; : >/etc/apt/sources.list
mkdir -p /var/lib/dpkg/info /var/lib/dpkg/updates /var/lib/apt/lists/partial /var/cache/apt/archives/partial /var/log/apt
: >/var/lib/dpkg/status
rm /etc/os-release; printf 'ID=mint\nVERSION_ID=9.4\nID_LIKE=debian\n' >/etc/os-release`

func TestInstallsOnlyWhatIsNeededFromTheArtifact(t *testing.T) {
	for id, c := range map[string]struct {
		build func(*testing.T, string)
		setup string
		// A .deb's file name tells its package, so one that is missing is refused sooner.
		unknown string
	}{
		"debian": {buildDebs, bareApt, "has no such packages"},
		"rhel":   {buildRPMs, `rm /etc/os-release; printf 'ID=rocky\nVERSION_ID=9.4\nID_LIKE="rhel fedora"\n' >/etc/os-release`, "all that it depends on"},
	} {
		t.Run(id, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			c.build(t, dir)
			hosts := fleet.Start(t, 1, sshd.Options{Setup: c.setup})
			rt := hosts.Runtime()
			expect.NoError(t, rt.Host("node1").Connect(t.Context()))
			arch := rt.Host("node1").Facts.Arch
			list := func(dir string) string {
				entries, err := os.ReadDir(hosts.Servers[0].Path(dir))
				expect.NoError(t, err)
				return fmt.Sprint(entries)
			}

			_, err := install(t, rt, supply.Offline{Bundle: bundleOf(t, dir, id, "8", arch)}, "app")
			expect.Error(t, err, "it lacks app, and the artifact has no such packages for", "9.4")
			from := supply.Offline{Bundle: bundleOf(t, dir, id, "9", arch)}
			_, err = install(t, rt, from, "broken")
			expect.Error(t, err, "absent", "all that it depends on")
			_, err = install(t, rt, from, "unknown")
			expect.Error(t, err, "unknown", c.unknown)
			expect.Equal(t, list("/opt"), "[]")

			changed, err := install(t, rt, from, "app")
			expect.NoError(t, err)
			expect.Equal(t, changed, 1)
			changed, err = install(t, rt, from, "app", "libthing")
			expect.NoError(t, err)
			expect.Equal(t, changed, 0)
			expect.Equal(t, list("/opt"), "[- app - base - lib]")
			expect.Lacks(t, list("/var/tmp"), "kubekeel-packages")
		})
	}
}

// online is a supplier with nothing at hand.
type online struct{ supply.Offline }

func TestInstallsFromTheHostsRepositories(t *testing.T) {
	t.Parallel()
	hosts := fleet.Start(t, 1, sshd.Options{Setup: bareApt + "\necho 'deb [trusted=yes] file:/srv ./' >/etc/apt/sources.list"})
	dir := t.TempDir()
	buildDebs(t, dir)
	tool(t, "sh", "-c", `cd "$1" && dpkg-scanpackages . >Packages && cp * "$2"`, "sh", dir, hosts.Servers[0].Path("/srv"))
	_, err := install(t, hosts.Runtime(), online{}, "lib")
	expect.NoError(t, err)
	expect.Equal(t, hosts.Read("/opt/base")+hosts.Read("/opt/app"), "base-")
}

func TestThePackageAction(t *testing.T) {
	t.Parallel()
	hosts := fleet.Start(t, 1, sshd.Options{Setup: bareApt + "\necho 'deb [trusted=yes] file:/srv ./' >/etc/apt/sources.list"})
	dir := t.TempDir()
	buildDebs(t, dir)
	tool(t, "sh", "-c", `cd "$1" && dpkg-scanpackages . >Packages && cp * "$2"`, "sh", dir, hosts.Servers[0].Path("/srv"))
	h := hosts.Runtime().Host("node1")
	expect.NoError(t, h.Connect(t.Context()))
	do := func(p action.Package) string {
		plan, err := p.Plan(t.Context(), h)
		expect.NoError(t, err)
		expect.NoError(t, action.Do(t.Context(), h, p))
		return plan.Diff + hosts.Servers[0].Sh("ls /opt | xargs")
	}
	expect.Equal(t, do(action.Package{Names: []string{"lib", "spare"}}), "install lib\ninstall spare\nbase lib spare")
	expect.Equal(t, do(action.Package{Names: []string{"libthing", "spare"}}), "base lib spare")
	expect.Equal(t, do(action.Package{Names: []string{"libthing", "spare", "app"}, Absent: true}), "remove spare\nbase lib")
	expect.Error(t, action.Do(t.Context(), h, action.Package{Names: []string{"unknown"}}), "apt-get install unknown", "Unable to locate")
}

func TestRequirementsShrinkWithNewerReleases(t *testing.T) {
	node := &runtime.Host{Host: config.Host{Roles: []string{config.RoleWorker}}, Facts: runtime.Facts{OS: "rocky"}}
	for release, want := range map[string]string{
		"v1.31.0": "iproute[ip] tar[tar] kmod[modprobe] iptables[iptables] conntrack-tools[conntrack] ",
		"v1.33.0": "iproute[ip] tar[tar] kmod[modprobe] iptables[iptables nft] ",
	} {
		var got string
		for _, r := range Requirements(plan.Cluster{Versions: artifact.Versions{Kubernetes: release}}, node) {
			got += fmt.Sprintf("%s%v ", r.Package(node.Facts), r.Commands)
		}
		expect.Equal(t, got, want)
	}
}

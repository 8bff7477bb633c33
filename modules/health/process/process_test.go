package process

import (
	"strings"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
)

const listed = `now 1800000100000000000
NRestarts=3
ExecMainStartTimestamp=Fri 2027-01-15 08:01:30 UTC
Id=kubelet.service
LoadState=loaded
SubState=auto-restart

NRestarts=0
ExecMainStartTimestamp=
Id=etcd.service
LoadState=not-found
SubState=dead
container 1800000090.5 kube-apiserver-node1_kube-system_kube-apiserver-bb.log /var/log/pods/kube-system_kube-apiserver-node1_new/kube-apiserver/0.log
container 1800000010.0 kube-apiserver-node1_kube-system_kube-apiserver-aa.log /var/log/pods/kube-system_kube-apiserver-node1_old/kube-apiserver/7.log
container 1800000020.0 etcd-node1_kube-system_etcd-cc.log /var/log/pods/kube-system_etcd-node1_uid/etcd/2.log
running bb
`

func TestParse(t *testing.T) {
	table, api, etcd := Parse(listed), Process{Name: "kube-apiserver"}, Process{Name: "etcd"}
	expect.Equal(t, table.Of(Kubelet).Exited, true)
	expect.Equal(t, table.Age(Kubelet), 10*time.Second)
	expect.Equal(t, table.Of(EtcdService).Exists, false)
	expect.Equal(t, table.Runs(api), true)
	expect.Equal(t, table.Age(api), 9500*time.Millisecond)
	expect.Equal(t, table.Of(etcd).Exited, true)
	expect.Equal(t, table.Of(etcd).Restarts, 2)
}

func TestAContainerWithoutItsLink(t *testing.T) {
	bundle := func(made, id, name string) string {
		file := "/run/k8s.io/" + id + "/config.json"
		return "bundle " + made + " " + file + "\n" + file + `:cri.container-name":"` + name + `","io.kubernetes.cri.sandbox-namespace":"kube-system"` + "\n"
	}
	api, etcd := Process{Name: "kube-apiserver"}, Process{Name: "etcd"}
	table := Parse(listed + "running dd\n" + bundle("1800000030.0", "dd", "etcd") + bundle("1800000090.0", "bb", "kube-apiserver"))
	expect.Equal(t, table.Runs(etcd), true)
	expect.Equal(t, table.Age(etcd), 70*time.Second)
	expect.Equal(t, table.Of(etcd).Restarts, 3)
	expect.Equal(t, table.Of(api), Parse(listed).Of(api))

	for name, more := range map[string]string{
		"one that does not run":         bundle("1800000030.0", "dd", "etcd"),
		"one from before the last exit": "running dd\n" + bundle("1800000015.0", "dd", "etcd"),
	} {
		t.Run(name, func(t *testing.T) { expect.Equal(t, Parse(listed+more).Of(etcd).Exited, true) })
	}
}

func TestOneExitIsNoCrash(t *testing.T) {
	runs := func(pod string, restarts int) State { return State{Running: true, pod: pod, Restarts: restarts} }
	exited := func(pod string, restarts int) State { return State{Exited: true, pod: pod, Restarts: restarts} }
	for name, c := range map[string]struct {
		isUnit      bool
		before, now State
		crashes     bool
	}{
		"a unit's first exit":              {true, runs("", 0), exited("", 0), false},
		"a unit's second":                  {true, runs("", 0), exited("", 1), true},
		"a unit that has recovered":        {true, runs("", 0), runs("", 2), false},
		"a unit that was started anew":     {true, exited("", 50), exited("", 1), true},
		"a new pod's first exit":           {false, runs("old", 4), exited("new", 0), false},
		"a new pod's second":               {false, runs("old", 4), exited("new", 1), true},
		"the old pod, stopped":             {false, runs("old", 4), exited("old", 4), false},
		"an old crash that is backing off": {false, exited("old", 9), exited("old", 9), false},
		"an old crash that goes on":        {false, exited("old", 9), exited("old", 11), true},
	} {
		if got := keepsExiting(Process{IsUnit: c.isUnit}, c.before, c.now); got != c.crashes {
			t.Errorf("%s: keepsExiting is %t", name, got)
		}
	}
}

func TestAnExitOfLongAgoIsNoCrash(t *testing.T) {
	began := time.Unix(1800000000, 0)
	bad := State{Exited: true, pod: "bad", Restarts: 1, Started: began}
	expect.Equal(t, keepsExiting(Process{}, bad, State{Exited: true, pod: "good", Restarts: 3, Started: began.Add(-time.Hour)}), false)
	expect.Equal(t, keepsExiting(Process{}, bad, State{Exited: true, pod: "good", Restarts: 3, Started: began.Add(time.Second)}), true)
}

func TestAUnitThatRunsForAMomentIsFlapping(t *testing.T) {
	etcd := func(s State) Table { return Table{states: map[Process]State{EtcdService: s}} }
	before := etcd(State{Running: true, Restarts: 7})
	named := func(now Table) string { return strings.Join(flapping(before, now), " ") }
	expect.Equal(t, named(etcd(State{Running: true, Restarts: 9})), "etcd")
	expect.Equal(t, named(etcd(State{Exited: true, Restarts: 7})), "etcd")
	expect.Equal(t, named(before), "")
}

func TestASlowAPIServerIsNotTheControllerManagersFault(t *testing.T) {
	manager := Process{Name: "kube-controller-manager"}
	both, alone := Watcher{Processes: []Process{{Name: "kube-apiserver"}, manager}}, Watcher{Processes: []Process{manager}}
	impatient := &Crash{Process: manager, Words: "Error building controller context: failed to wait for apiserver being healthy: timed out"}
	expect.Equal(t, both.excuses(impatient), true)
	expect.Equal(t, alone.excuses(impatient), false)
	expect.Equal(t, both.excuses(&Crash{Process: manager, Words: "unknown flag"}), false)
}

func TestOrigin(t *testing.T) {
	spec := cluster.Spec{Cluster: *golden.Cluster(t, `etcd: {extraArgs: [ETCD_AUTO_COMPACTION_MODE=x]}
kubernetes: {kubeletArgs: [v=2, max-pdos=1], kubeletConfiguration: {evictionHard: {memory.available: lots}}, featureGates: {Gone: true}}`)}
	for _, c := range []struct {
		of          Process
		words, want string
	}{
		{Kubelet, "unknown flag: --max-pdos", "It comes from max-pdos in kubernetes.kubeletArgs."},
		{Kubelet, "invalid EvictionHard", "It comes from evictionHard in kubernetes.kubeletConfiguration."},
		{Process{Name: "kube-scheduler"}, "unrecognized feature gate: Gone", "It comes from Gone in kubernetes.featureGates."},
		{EtcdService, "unknown auto-compaction-mode", "It comes from AUTO_COMPACTION_MODE in etcd.extraArgs."},
		{Containerd, "bad TOML", "Its settings are in /etc/containerd/config.toml, /etc/containerd/conf.d and /etc/systemd/system/containerd.service.d."},
	} {
		expect.Equal(t, Origin(spec, c.of, c.words), c.want)
	}
}

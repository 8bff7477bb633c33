package vitals

import (
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/health/process"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
)

// worker lists the processes of a healthy one.
const worker = `now 1800000100000000000
Id=containerd.service
SubState=running

Id=kubelet.service
SubState=running
NRestarts=0
ExecMainStartTimestamp=Fri 2027-01-15 08:01:35 UTC
running aa
container 1800000010.0 p_kube-system_kube-proxy-aa.log /var/log/pods/p/kube-proxy/0.log
`

func TestFindings(t *testing.T) {
	spec := cluster.Spec{Cluster: *golden.Cluster(t, "")}
	explain := func(p process.Process) *process.Crash {
		return &process.Crash{Process: p, Words: "no", Origin: "It comes from x."}
	}
	for _, c := range []struct{ from, to, said, problems string }{
		{said: "proxy 200\ndisk /dev/a 100000000 1 10000000 90% /\n"},
		{said: "proxy 503\noff net.ipv4.ip_forward\n", problems: "the sysctl net.ipv4.ip_forward is off on node2, which cuts its pods off | kube-proxy on node2 does not keep"},
		{said: "disk /dev/a 1000000 1 1024 99% /var lib\n", problems: "the disk /var lib on node2 has only 1 MiB free"},
		{said: "resolvers /run/x\n", problems: "name servers from /run/x, which is missing"},
		{from: "running\nNRestarts", to: "dead\nNRestarts", problems: "kubelet.service is not running on node2"},
		{from: "running\nNRestarts", to: "auto-restart\nNRestarts", problems: "kubelet on node2 has exited: no"},
		{from: "NRestarts=0", to: "NRestarts=1"},
		{from: "NRestarts=0", to: "NRestarts=9", problems: "kubelet on node2 has exited"},
		{from: "running aa", said: "proxy nothing\n", problems: "kube-proxy on node2 has exited"},
	} {
		var problems []string
		for _, f := range judge(spec, spec.Hosts[1], process.Parse(strings.Replace(worker, c.from, c.to, 1)), c.said, explain).Problems() {
			problems = append(problems, f.Problem)
			expect.Equal(t, f.Remedy == "", false)
		}
		expect.Equal(t, problems == nil, c.problems == "")
		expect.Contains(t, strings.Join(problems, " | "), c.problems)
	}
}

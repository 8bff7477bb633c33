package plan_test

import (
	"testing"

	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/scene"
)

func TestFlagsThatNoProofCouldCatch(t *testing.T) {
	plain := scene.With(scene.Member, func(h *survey.Host) { h.HasKubeletUnit = true })
	moved := scene.With(plain, func(h *survey.Host) { h.KubeletFlags = []config.Arg{{Name: "root-dir", Value: "/data"}} })
	for _, c := range []struct {
		sections string
		hosts    []survey.Host
		refusal  string
	}{
		{"kubernetes: {apiserverArgs: [anonymous-auth=false]}", nil, "anonymous-auth=false"},
		{"kubernetes: {apiserverArgs: [anonymous-auth=true]}", nil, ""},
		{"etcd: {extraArgs: [ETCD_FORCE_NEW_CLUSTER=1]}", nil, "force-new-cluster"},
		{"kubernetes: {apiserverArgs: [etcd-prefix=/a], kubeletArgs: [root-dir=/data]}", nil, ""},
		{"kubernetes: {apiserverArgs: [etcd-prefix=/a]}", []survey.Host{plain}, "etcd-prefix in kubernetes.apiserverArgs cannot change"},
		{"etcd: {type: kubeadm, extraArgs: [--wal-dir=/wal]}", []survey.Host{plain}, "wal-dir in etcd.extraArgs cannot change"},
		{"kubernetes: {kubeletArgs: [root-dir=/data]}", []survey.Host{plain, plain}, "it has none, and the file says /data"},
		{"", []survey.Host{moved, moved}, "it has /data, and the file says none"},
		// Somebody has edited one node, which is mended.
		{"", []survey.Host{moved, plain}, ""},
	} {
		t.Run(c.sections, func(t *testing.T) {
			s := scene.New(t, c.sections, c.hosts...)
			_, err := plan.Create(s.Request, s.Found)
			expect.Refusal(t, err, c.refusal)
		})
	}
}

func TestMendingNeedsNoAPIAndAddsNoHost(t *testing.T) {
	stopped := scene.With(scene.Member, func(h *survey.Host) { h.Stopped, h.Server = []string{"kubelet"}, "lb.kubesphere.local:6443" })
	s := scene.New(t, "", scene.Member, scene.Member)
	expect.Equal(t, plan.NeedsMending(s.Request, s.Found), false)

	s = scene.New(t, "", scene.Member, stopped)
	expect.Equal(t, plan.NeedsMending(s.Request, s.Found), true)
	s.Found.Live = nil
	want, err := plan.Mend(s.Request, s.Found)
	expect.NoError(t, err)
	for name, isMended := range map[string]bool{"node1": false, "node2": true, "node3": false} {
		expect.Equal(t, want.IsStopped("kubelet")(s.Runtime.Host(name)), isMended)
	}
	expect.Equal(t, want.FirstEndpoint(s.Hosts[1]), s.Hosts[0].InternalAddress)

	s.Endpoint.Domain = "api.other"
	_, err = plan.Mend(s.Request, s.Found)
	expect.Error(t, err, "domain and port cannot change")
}

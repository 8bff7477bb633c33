package metallb

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/test/expect"
)

func decode[T any](t *testing.T, text string) (v T) {
	t.Helper()
	expect.NoError(t, json.Unmarshal([]byte(text), &v))
	return v
}

func TestProductOf(t *testing.T) {
	const vip = `"image": "mirror.example/kube-vip/kube-vip:v1.0.0"`
	for _, c := range []struct{ name, labels, container, want string }{
		{"MetalLB's chart", `"app.kubernetes.io/name": "metallb"`, "", metalLB},
		{"MetalLB's manifest", `"app": "metallb"`, "", metalLB},
		{"MetalLB without labels", "", `"image": "mirror.example:5000/metallb/speaker:v0.15.2@sha256:00"`, metalLB},
		{"MetalLB repackaged", "", `"image": "mirror.example/vendor/metallb-controller:1"`, metalLB},
		{"another speaker", "", `"image": "mirror.example/audio/speaker:1"`, ""},
		{"kube-vip for Services", "", vip + `, "env": [{"name": "svc_enable", "value": "true"}]`, kubeVIP},
		{"kube-vip with a flag", "", vip + `, "args": ["manager", "--services"]`, kubeVIP},
		{"kube-vip with settings from elsewhere", "", vip + `, "envFrom": [{}]`, kubeVIP},
		{"kube-vip's cloud provider", "", `"image": "mirror.example/kube-vip-cloud-provider:1"`, kubeVIP},
		{"kube-vip for the API", "", vip + `, "env": [{"name": "cp_enable", "value": "true"}]`, ""},
		{"kube-vip with Services off", "", vip + `, "env": [{"name": "svc_enable", "value": "false"}]`, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			pod := fmt.Sprintf(`"spec": {"containers": [{%s}]}`, c.container)
			for _, spec := range []string{pod, `"spec": {"template": {` + pod + `}}`} {
				expect.Equal(t, productOf(decode[kube.Workload](t, fmt.Sprintf(`{"metadata": {"labels": {%s}}, %s}`, c.labels, spec))), c.want)
			}
		})
	}
}

func TestOnlyKKsLabelMakesAReleaseOurs(t *testing.T) {
	speakerIn := func(namespace string) kube.Workload {
		return decode[kube.Workload](t, `{"kind": "DaemonSet", "metadata": {"name": "speaker", "namespace": "`+namespace+
			`", "labels": {"app.kubernetes.io/name": "metallb", "app.kubernetes.io/instance": "metallb"}}}`)
	}
	f := found{release: decode[*kube.Revision](t, `{"metadata": {"namespace": "lb", "labels": {}}}`), workloads: []kube.Workload{speakerIn("lb")}}
	expect.Equal(t, fmt.Sprint(f.others()), "[MetalLB (Helm release lb/metallb)]")
	f.release.Metadata.Labels["kubekeel.io/digest"] = "00"
	expect.Equal(t, fmt.Sprint(f.others()), "[]")
	f.workloads = append(f.workloads, speakerIn("elsewhere"))
	expect.Equal(t, fmt.Sprint(f.others()), "[MetalLB (DaemonSet elsewhere/speaker)]")
}

func TestJudge(t *testing.T) {
	pending, served := kube.Service{}, decode[kube.Service](t, `{"status": {"loadBalancer": {"ingress": [{"ip": "203.0.113.9"}]}}}`)
	for _, c := range []struct {
		product string
		found   found
		works   bool
		reason  string
	}{
		{metalLB, found{pools: make([]resource, 2)}, true, "2 IPAddressPools"},
		{metalLB, found{services: []kube.Service{served}}, false, "no IPAddressPool"},
		{kubeVIP, found{}, true, "no LoadBalancer Service yet"},
		{kubeVIP, found{services: []kube.Service{pending, served}}, true, "an address to 1 LoadBalancer Service"},
		{kubeVIP, found{services: []kube.Service{pending}}, false, "no LoadBalancer Service has an address"},
	} {
		works, reason, remedy := c.found.judge(controller{product: c.product})
		expect.Contains(t, reason, c.reason)
		expect.Equal(t, works, c.works)
		expect.Equal(t, remedy == "", c.works)
	}
}

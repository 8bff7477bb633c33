package metallb

import (
	"fmt"
	"testing"

	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/test/expect"
)

func mastersPool(t *testing.T) pool {
	p, err := sample("cw", nft).pool(nil, nil)
	expect.NoError(t, err)
	return p
}

func TestServicesThatAreAlreadyThere(t *testing.T) {
	const ssh = `"ports": [{"port": 22, "protocol": "TCP"}]`
	for _, c := range []struct {
		name, service string
		refused       bool
	}{
		{"on the SSH port", `"spec": {` + ssh + `}`, true},
		{"on another port", `"spec": {"ports": [{"port": 80, "protocol": "TCP"}]}`, false},
		{"over UDP", `"spec": {"ports": [{"port": 22, "protocol": "UDP"}]}`, false},
		{"of another class", `"spec": {"loadBalancerClass": "x", ` + ssh + `}`, false},
		{"asking for another address", `"spec": {"loadBalancerIP": "203.0.113.99", ` + ssh + `}`, false},
		{"asking for the node's", `"metadata": {"annotations": {"metallb.io/loadBalancerIPs": "2001:db8::1, 203.0.113.11"}}, "spec": {` + ssh + `}`, true},
		{"asking for another pool", `"metadata": {"annotations": {"metallb.universe.tf/address-pool": "x"}}, "spec": {` + ssh + `}`, false},
		{"holding the node's", `"spec": {"loadBalancerClass": "x", ` + ssh + `}, "status": {"loadBalancer": {"ingress": [{"ip": "203.0.113.11"}]}}`, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			err := refuseClashes([]kube.Service{decode[kube.Service](t, "{"+c.service+"}")}, mastersPool(t), []int{22, 6443})
			if c.refused {
				expect.Error(t, err, "would take port 22 of node1")
			} else {
				expect.NoError(t, err)
			}
		})
	}
}

func TestAdvertisementsThatAreAlreadyThere(t *testing.T) {
	for spec, refused := range map[string]bool{
		`{}`:                               true,
		`{"ipAddressPools": ["kubekeel"]}`: true,
		`{"ipAddressPools": ["mine"]}`:     false,
		`{"nodeSelectors": [{}]}`:          false,
	} {
		a := decode[resource](t, `{"metadata": {"name": "mine", "namespace": "lb"}, "spec": `+spec+`}`)
		if err := refuseAdvertisements([]resource{a}, mastersPool(t), "lb"); (err != nil) != refused {
			t.Errorf("%s: got %v", spec, err)
		}
	}
}

func TestParseHost(t *testing.T) {
	h := parseHost(`2: eth0    inet 203.0.113.11/24 brd 203.0.113.255 scope global eth0\       valid_lft forever
LISTEN 0 128 0.0.0.0:2222 0.0.0.0:* users:(("sshd",pid=1,fd=3))
LISTEN 0 128 127.0.0.1:6010 0.0.0.0:* users:(("sshd",pid=2,fd=3))
LISTEN 0 128 *:8443 *:* users:(("kube-apiserver",pid=3,fd=3))
`)
	expect.Equal(t, fmt.Sprint(h.addresses, h.listeners), "[203.0.113.11/24] map[kube-apiserver:[8443] sshd:[2222]]")
}

func TestStrictARP(t *testing.T) {
	const off = "mode: ipvs\nipvs:\n  scheduler: rr\n  strictARP: false\n"
	on, err := withStrictARP(off)
	expect.NoError(t, err)
	expect.Contains(t, on, "mode: ipvs", "scheduler: rr", "strictARP: true")
	again, err := withStrictARP(on)
	expect.NoError(t, err)
	expect.Equal(t, again, on)
}

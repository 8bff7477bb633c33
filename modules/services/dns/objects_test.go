package dns

import (
	"testing"

	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
	"github.com/kubekeel/kubekeel/test/scene"
)

func TestRendered(t *testing.T) {
	d := New(scene.New(t, `registry: {privateRegistry: "registry.example:5000"}`).Undecided(), kube.API{}, nil)
	expect.NoError(t, d.chooseAddresses(t.Context()))
	d.coreConfig = planConfigMap("coredns", ". {\n}\n", nil, "", false)
	d.cacheConfig = d.coreConfig
	golden.Files(t, "objects.txt", d.coreConfig.manifest(), d.service(nil).Manifest, d.alias(nil).Manifest, d.deployment(nil).Manifest, d.daemonSet(nil).Manifest)
}

func TestServices(t *testing.T) {
	for _, c := range []struct {
		name, sections, coredns, kubeDNS string
		address                          string
		deleteAlias, createAlias         bool
	}{
		{name: "a new cluster", address: "10.233.0.3", createAlias: true},
		{name: "kubeadm's cluster", kubeDNS: "10.233.0.10", address: "10.233.0.3"},
		{name: "no second name", sections: "dns: {keepKubeDNSService: false}", address: "10.233.0.3"},
		{name: "kube-dns has kubeadm's address, which is wanted", sections: "dns: {clusterIP: 10.233.0.10}", kubeDNS: "10.233.0.10", address: "10.233.0.10", deleteAlias: true},
		{name: "kube-dns has the default address", kubeDNS: "10.233.0.3", address: "10.233.0.3", deleteAlias: true, createAlias: true},
		{name: "coredns exists", coredns: "10.233.0.7", kubeDNS: "10.233.0.10", address: "10.233.0.7"},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := New(scene.New(t, c.sections).Undecided(), kube.API{}, nil)
			d.objects = objects{}
			for name, address := range map[kube.Ref]string{coreService: c.coredns, aliasService: c.kubeDNS} {
				var o object
				if o.Spec.ClusterIP = address; address != "" {
					d.objects[name] = o
				}
			}
			expect.NoError(t, d.chooseAddresses(t.Context()))
			expect.Equal(t, d.address.String(), c.address)
			expect.Equal(t, !d.objects.has(coreService), c.coredns == "")
			expect.Equal(t, d.aliasHoldsAddress(), c.deleteAlias)
			expect.Equal(t, d.ownsAlias() && d.lacksAlias(), c.createAlias)
		})
	}
}

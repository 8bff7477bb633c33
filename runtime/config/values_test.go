package config_test

import (
	"flag"
	"net/netip"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubekeel/kubekeel/runtime/config"
)

func TestRename(t *testing.T) {
	private := config.Registry{PrivateRegistry: "r.test:5000/k8s"}
	override, rewrite := private, private
	override.NamespaceOverride = "all"
	rewrite.NamespaceRewrite = config.NamespaceRewrite{Policy: "changePrefix", Src: []string{"calico"}, Dest: "net"}
	for _, tc := range []struct {
		registry    config.Registry
		image, want string
	}{
		{config.Registry{NamespaceOverride: "all"}, "quay.io/metallb/speaker:v1", "quay.io/metallb/speaker:v1"},
		{private, "quay.io/metallb/speaker:v1", "r.test:5000/k8s/metallb/speaker:v1"},
		{private, "registry.k8s.io/pause:3.10", "r.test:5000/k8s/pause:3.10"},
		{private, "haproxy:2.9", "r.test:5000/k8s/library/haproxy:2.9"},
		{private, "calico/node@sha256:ab", "r.test:5000/k8s/calico/node@sha256:ab"},
		{private, "localhost/a/b/c", "r.test:5000/k8s/a/b/c"},
		{override, "registry.k8s.io/dns/cache:1", "r.test:5000/k8s/all/cache:1"},
		{override, "registry.k8s.io/pause:3.10", "r.test:5000/k8s/all/pause:3.10"},
		{rewrite, "docker.io/calico/node:v3", "r.test:5000/k8s/net/node:v3"},
		{rewrite, "quay.io/metallb/speaker:v1", "r.test:5000/k8s/net/metallb/speaker:v1"},
		{rewrite, "registry.k8s.io/pause:3.10", "r.test:5000/k8s/net/pause:3.10"},
	} {
		equal(t, tc.image, tc.registry.Rename(tc.image), tc.want)
		equal(t, "again", tc.registry.Rename(tc.want), tc.want)
	}
}

func TestVersion(t *testing.T) {
	older, errOlder := config.ParseVersion("1.9.10")
	newer, errNewer := config.ParseVersion("v1.10.2")
	if errOlder != nil || errNewer != nil {
		t.Fatal(errOlder, errNewer)
	}
	equal(t, "order", [3]int{older.Compare(newer), newer.Compare(newer), newer.Compare(older)}, [3]int{-1, 0, 1})
	equal(t, "parts", [3]int{newer.Major(), newer.Minor(), newer.Patch()}, [3]int{1, 10, 2})
	equal(t, "text", older.String(), "v1.9.10")
	for _, text := range []string{"", "1.34", "v1.34.3-rc.0", "v1.34.3\n"} {
		if _, err := config.ParseVersion(text); err == nil {
			t.Errorf("accepted %q", text)
		}
	}
}

func TestAddressRangeText(t *testing.T) {
	for text, want := range map[string]string{
		"203.0.113.240/28":              "203.0.113.240/28",
		"203.0.113.240 - 203.0.113.255": "203.0.113.240/28",
		"203.0.113.240-203.0.113.250":   "203.0.113.240-203.0.113.250",
		"203.0.113.7":                   "203.0.113.7/32",
		"2001:db8::/120":                "2001:db8::/120",
		"203.0.113.7/24":                "",
		"203.0.113.9-203.0.113.1":       "",
		"203.0.113.9-2001:db8::1":       "",
		"203.0.113.240-250":             "",
	} {
		got := ""
		if r, err := config.ParseAddressRange(text); err == nil {
			got = r.String()
		}
		equal(t, text, got, want)
	}
}

func TestAddressRangeProperties(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	addr := func(last byte) netip.Addr { return netip.AddrFrom4([4]byte{203, 0, 113, last}) }
	ranges := rapid.Custom(func(t *rapid.T) config.AddressRange {
		a, b := rapid.Byte().Draw(t, "a"), rapid.Byte().Draw(t, "b")
		return config.AddressRange{From: addr(min(a, b)), To: addr(max(a, b))}
	})
	rapid.Check(t, func(t *rapid.T) {
		a, b := ranges.Draw(t, "a"), ranges.Draw(t, "b")
		if again, err := config.ParseAddressRange(a.String()); err != nil || again != a {
			t.Fatalf("%v reads back as %v, %v", a, again, err)
		}
		shared := false
		for x := a.From; x != a.To.Next(); x = x.Next() {
			shared = shared || b.Contains(x)
		}
		if a.Overlaps(b) != shared {
			t.Fatalf("%v and %v: Overlaps is %v", a, b, !shared)
		}
	})
}

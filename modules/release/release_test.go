package release

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
)

func version(t *testing.T, text string) config.Version {
	t.Helper()
	v, err := config.ParseVersion(text)
	expect.NoError(t, err)
	return v
}

func TestNFTablesIsSafeFromTheFixedPatches(t *testing.T) {
	for text, want := range map[string]bool{
		"1.32.13": false, "1.33.10": false, "1.33.11": true, "1.34.3": false, "1.34.7": true,
		"1.35.3": false, "1.35.4": true, "1.36.0": true, "1.38.0": true,
	} {
		if got := NFTablesIsSafe(version(t, text)); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}

func TestWarnings(t *testing.T) {
	said := func(text string, mode config.ProxyMode, day string) string {
		now, err := time.Parse(time.DateOnly, day)
		expect.NoError(t, err)
		return strings.Join(Warnings(version(t, text), mode, now), "\n")
	}
	expect.Equal(t, said("1.34.3", config.ProxyIPTables, "2026-10-27"), "")
	expect.Contains(t, said("1.34.3", config.ProxyIPTables, "2026-10-28"), "1.34 has had no security fixes since 2026-10-27")
	expect.Contains(t, said("1.34.3", config.ProxyNFTables, "2026-01-01"), "stops updating Services", "proxyMode to iptables")
	expect.Equal(t, said(config.DefaultKubernetesVersion, config.ProxyNFTables, "2027-01-01"), "")
	expect.Equal(t, said("1.99.0", config.ProxyNFTables, "2027-01-01"), "")
}

func TestCheck(t *testing.T) {
	const stacked = "etcd: {type: kubeadm}\n"
	for _, c := range []struct{ sections, kubernetes, etcd, want string }{
		{stacked, "1.35.12", "3.5.36", "<nil>"},
		{stacked, "1.36.8", "3.5.36", "only 3.6 and later have"},
		{"etcd: {type: kubekey}", "1.36.8", "3.5.36", "<nil>"},
		{stacked, "1.33.4", "3.7.0", "3.7 has dropped"},
		{"kubernetes: {kubeletArgs: [pod-infra-container-image=pause]}", "1.34.3", "3.6.11", "<nil>"},
		{"kubernetes: {kubeletArgs: [pod-infra-container-image=pause]}", "1.35.12", "3.6.11", "has no flag pod-infra-container-image"},
	} {
		expect.Contains(t, fmt.Sprint(Check(golden.Cluster(t, c.sections), version(t, c.kubernetes), version(t, c.etcd))), c.want)
	}
}

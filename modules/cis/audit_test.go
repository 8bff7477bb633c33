package cis

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/scene"
)

func verdictOf(t *testing.T, id, said string) (Verdict, string) {
	r := judge(scene.New(t, "").Spec, func(config.Host) facts { return parseFacts(said) })
	c := r.Controls[slices.IndexFunc(r.Controls, func(c Result) bool { return c.ID == id })]
	return c.Verdict, strings.Join(c.Findings, "\n")
}

func TestVerdicts(t *testing.T) {
	const runs = "runs kube-apiserver\nruns etcd\n"
	for _, c := range []struct {
		id, said string
		verdict  Verdict
		finding  string
	}{
		{"1.2.2", runs, Pass, ""},
		{"1.2.2", "", Fail, "node1: kube-apiserver does not run"},
		{"1.2.15", runs + "flag kube-apiserver profiling=false\nflag kube-apiserver profiling", Fail, "--profiling of kube-apiserver is true"},
		{"1.2.7", runs + "flag kube-apiserver authorization-mode=NodeLike,RBAC", Fail, "NodeLike"},
		{"1.2.17", runs + "flag kube-apiserver audit-log-maxage=29", Fail, "29"},
		{"2.2", runs + "variable etcd CLIENT_CERT_AUTH=true", Pass, ""},
		{"4.1.9", "file /var/lib/kubelet/config.yaml 400 root:root", Pass, ""},
		{"4.1.9", "file /var/lib/kubelet/config.yaml 604 root:root", Fail, "has the mode 604"},
		{"4.1.9", "", Fail, "is missing"},
		{"1.2.29", runs + "flag kube-apiserver tls-cipher-suites=TLS_RSA_WITH_AES_128_GCM_SHA256", Warn, "TLS_RSA"},
		{"1.2.11", runs, Exception, "not set"},
		{"5.1", runs, Manual, ""},
	} {
		verdict, findings := verdictOf(t, c.id, c.said)
		expect.Equal(t, verdict, c.verdict)
		expect.Contains(t, findings, c.finding)
	}
}

func TestAnAutomatedControlHasACheckAndNoExcuse(t *testing.T) {
	for _, s := range sections {
		for _, c := range s.controls {
			if s.automated && (c.check == nil || c.excuse != "") {
				t.Errorf("%s cannot fail", c.id)
			}
		}
	}
}

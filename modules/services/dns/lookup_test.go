package dns

import (
	"net/netip"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/kubekeel/kubekeel/test/expect"
)

func TestOnlyTheRightAnswerPasses(t *testing.T) {
	q := question{name: "kubernetes.default.svc.cluster.local.", want: netip.MustParseAddr("10.233.0.1")}
	reply := func(code dnsmessage.RCode, addresses ...[4]byte) error {
		m := dnsmessage.Message{Header: dnsmessage.Header{Response: true, RCode: code}}
		for _, a := range addresses {
			m.Answers = append(m.Answers, dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: dnsmessage.MustNewName(q.name)}, Body: &dnsmessage.AResource{A: a}})
		}
		packed, err := m.Pack()
		expect.NoError(t, err)
		return q.check(packed)
	}
	expect.NoError(t, reply(dnsmessage.RCodeSuccess, [4]byte{10, 233, 0, 1}))
	expect.Error(t, reply(dnsmessage.RCodeSuccess, [4]byte{10, 96, 0, 1}), "10.96.0.1, not 10.233.0.1")
	expect.Error(t, reply(dnsmessage.RCodeServerFailure), "ServerFailure")
	expect.Error(t, q.check([]byte("HTTP")), "not DNS")
}

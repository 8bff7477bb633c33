package controlplane

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
)

func TestFilesThatFlagsNameAreMounted(t *testing.T) {
	for args, want := range map[string]string{
		"etcd-prefix=/other, event-ttl=2h, audit-log-path=-":                        "",
		"oidc-ca-file=/etc/kubernetes/pki/oidc.crt":                                 "",
		"audit-policy-file=/etc/kubernetes/policy.yaml":                             "/etc/kubernetes/policy.yaml File false",
		"authentication-config=/srv/site/a.yaml, token-auth-file=/srv/site/b/c.csv": "/srv/site Directory false",
		"audit-log-path=/var/log/audit/api.log":                                     "/var/log/audit DirectoryOrCreate true",
	} {
		s, _ := sample(t, "kubernetes: {apiserverArgs: ["+args+"]}")
		var got []string
		for _, m := range mounts(s, "kube-apiserver", s.Kubernetes.APIServerArgs) {
			got = append(got, fmt.Sprint(m.Path, " ", m.Type, " ", m.Writes))
		}
		expect.Equal(t, strings.Join(got, "; "), want)
	}
}

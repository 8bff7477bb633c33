package support

import (
	"testing"

	"github.com/kubekeel/kubekeel/runtime/secret"
	"github.com/kubekeel/kubekeel/test/expect"
)

func TestRedact(t *testing.T) {
	var known secret.Mask
	known.Add(secret.New("from-the-file"))
	for text, want := range map[string]string{
		"login with from-the-file failed":                                            "login with *** failed",
		"a\n-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----\nb": "a\n***\nb",
		"a\n-----BEGIN PRIVATE KEY-----\ncut off":                                    "a\n***",
		"join with abcdef.0123456789abcdef now":                                      "join with *** now",
		"got eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJhIn0.c2ln-x_y.":                         "got ***.",
		"HTTPS_PROXY=http://me:p@ss@proxy:3128/":                                     "HTTPS_PROXY=http://***@proxy:3128/",
		`Authorization: ["Bearer abc"]`:                                              `Authorization: ["Bearer ***"]`,
		`password = "a \" b" # mine`:                                                 `password = *** # mine`,
		`  auth = 'dXNlcjpwdw=='`:                                                    `  auth = ***`,
		"    - --oidc-client-secret=hunter2\n    - --v=2":                            "    - --oidc-client-secret=***\n    - --v=2",
		"- name: DB_PASSWORD\n  value: hunter2\n- name: port\n  value: 1":            "- name: DB_PASSWORD\n  value: ***\n- name: port\n  value: 1",
		`- {name: "oidc-client-secret", value: "hunter2"}`:                           `- {name: "oidc-client-secret", value: ***}`,
		"client-key-data: LS0t":                                                      "client-key-data: ***",
	} {
		expect.Equal(t, redact(&known, text), want)
	}
	for _, harmless := range []string{
		"- --enable-bootstrap-token-auth=true",
		"- --client-cert-auth=true",
		"- --service-account-key-file=/etc/kubernetes/pki/sa.pub",
		"https://10.77.0.11:6443/api registry.k8s.io/etcd@sha256:0a",
		"secret:\n  name: webhook",
	} {
		expect.Equal(t, redact(&known, harmless), harmless)
	}
}

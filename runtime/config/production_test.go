package config

import (
	"strings"
	"testing"
)

func parseWith(sections string) (*Cluster, error) {
	const head = "apiVersion: kubekeel/v1\nkind: Cluster\nmetadata: {name: a}\nspec:\n  hosts: [{name: node1, address: 203.0.113.1}]\n  roleGroups: {control-plane: [node1], etcd: [node1], worker: [node1]}\n  "
	return Parse("site.yaml", []byte(head+sections), Options{Strict: true})
}

func TestProductionKeysAreRefused(t *testing.T) {
	for sections, want := range map[string]string{
		"kubernetes: {encryptSecrets: true, apiserverArgs: [encryption-provider-config=/a/b]}":    "beside spec.kubernetes.encryptSecrets",
		"kubernetes: {authenticationConfigFile: a.yaml, apiserverArgs: [oidc-issuer-url=x]}":      "beside spec.kubernetes.authenticationConfigFile",
		"kubernetes: {audit: {policyFile: a.yaml, enabled: false}}":                               "has no effect",
		"kubernetes: {kubeletDataDir: /data/a, kubeletArgs: [root-dir=/data/b]}":                  "beside spec.kubernetes.kubeletDataDir",
		"kubernetes: {controlPlaneFiles: [{src: a, dest: /etc/kubernetes/manifests/a.yaml}]}":     "kk's own files",
		"kubernetes: {controlPlaneFiles: [{src: a, dest: /etc/a/b}, {src: b, dest: /etc/a/b}]}":   "listed twice",
		"kubernetes: {controlPlaneFiles: [{src: a}]}":                                             "needs both",
		"kubernetes: {profile: stig}":                                                             "cis",
		"system: {proxy: {https: 'ops:hunter2@proxy:3128'}}":                                      "is not a proxy's URL",
		"system: {proxy: {http: 'http://proxy:3128'}}":                                            "set https too",
		"system: {proxy: {https: 'http://proxy:3128', noProxy: ['a.example.com b.example.com']}}": "one name",
	} {
		if _, err := parseWith(sections); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v, want %q and no password", sections, err, want)
		}
	}
}

func TestTheProfileEncrypts(t *testing.T) {
	for more, want := range map[string]bool{"": true, "encryptSecrets: false": false, "apiserverArgs: [encryption-provider-config=/a/b]": false} {
		c, err := parseWith("kubernetes: {profile: cis, " + more + "}")
		if err != nil || c.Kubernetes.EncryptSecrets != want {
			t.Errorf("with %q: %v, want encryptSecrets: %t", more, err, want)
		}
	}
}

# A regulated site: three control planes, workers, and no way out but a proxy.
# docs/production.md walks through it. Paths are relative to this file.
apiVersion: kubekeel/v1
kind: Cluster
metadata:
  name: production
spec:
  ssh: {user: ops}
  hosts:
  - {name: node1, address: 203.0.113.11}
  - {name: node2, address: 203.0.113.12}
  - {name: node3, address: 203.0.113.13}
  - {name: node4, address: 203.0.113.14}
  - {name: node5, address: 203.0.113.15}
  roleGroups:
    control-plane: [node1, node2, node3]
    etcd: [node1, node2, node3]
    worker: [node4, node5]
  controlPlaneEndpoint:
    internalLoadbalancer: haproxy
  system:
    proxy:
      https: http://proxy.example.com:3128
      noProxy: [.corp.example.com]
  kubernetes:
    # It also turns encryptSecrets on.
    profile: cis
    autoRenewCerts: true
    kubeletDataDir: /data/kubelet
    audit: {policyFile: audit.yaml}
    authenticationConfigFile: authentication.yaml
    admissionConfigFile: admission.yaml
    apiserverArgs: ["enable-admission-plugins=NodeRestriction,EventRateLimit"]
    controlPlaneFiles:
    - {src: event-limits.yaml, dest: /etc/kubernetes/site/event-limits.yaml}
  etcd:
    type: kubekey
  network:
    plugin: bridge
  loadBalancer:
    addresses: [203.0.113.240-203.0.113.250]
  addons:
  - name: site
    prune: true
    sources: {yaml: {path: [site]}}

apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: {{ json .Mode }}
clusterCIDR: {{ json .Pods }}
iptables:
  masqueradeAll: {{ .MasqueradeAll }}
nftables:
  masqueradeAll: {{ .MasqueradeAll }}
{{- if eq .Mode "ipvs" }}
ipvs:
  # Otherwise every node answers ARP for every Service's address.
  strictARP: true
{{- end }}

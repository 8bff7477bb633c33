apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: {{ json .Mode }}
clusterCIDR: {{ json .Pods }}
iptables:
  masqueradeAll: {{ .MasqueradeAll }}
nftables:
  masqueradeAll: {{ .MasqueradeAll }}
{{- if eq .Mode "nftables" }}
{{- /* As in the other modes, NodePorts answer on every address of a node. */}}
nodePortAddresses: [0.0.0.0/0{{ if .DualStack }}, "::/0"{{ end }}]
{{- end }}
{{- if eq .Mode "ipvs" }}
ipvs:
  # Otherwise every node answers ARP for every Service's address.
  strictARP: true
{{- end }}
{{- if .Unprivileged }}
# In a container, these limits are the machine's, and kube-proxy would exit on failing to set them.
conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
{{- end }}

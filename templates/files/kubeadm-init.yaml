apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
# kubeadm insists on a token. Nothing uses it: each join gets one of its own.
bootstrapTokens:
- ttl: 1m0s
localAPIEndpoint:
  advertiseAddress: {{ json .Address }}
  bindPort: {{ .Port }}
nodeRegistration:
  name: {{ json .Name }}
  criSocket: {{ json .Socket }}
  imagePullPolicy: Never
  taints: {{ json .Taints }}
{{- with .Patches }}
patches: {directory: {{ json . }}}
{{- end }}
skipPhases: [preflight, addon/coredns{{ if .NoProxy }}, addon/kube-proxy{{ end }}]

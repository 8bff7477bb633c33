image:
  override: {{ json .Agent }}
rollOutCiliumPods: true
operator:
  image:
    override: {{ json .Operator }}
  replicas: {{ .Operators }}
  rollOutPods: true
# The agent then runs Envoy itself, when a policy needs it.
envoy:
  enabled: false
# Each node's range is the one that Kubernetes gives it.
ipam:
  mode: kubernetes
ipv6:
  enabled: {{ .DualStack }}
{{- if .ReplaceProxy }}
kubeProxyReplacement: "true"
k8sServiceHost: {{ json .Endpoint.Domain }}
k8sServicePort: {{ .Endpoint.Port }}
{{- else }}
# Without kube-proxy's replacement, hostPort needs this plugin.
cni:
  chainingMode: portmap
{{- end }}

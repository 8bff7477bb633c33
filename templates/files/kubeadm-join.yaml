apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
discovery:
  file:
    kubeConfigPath: {{ json .Discovery }}
nodeRegistration:
  name: {{ json .Name }}
  criSocket: {{ json .Socket }}
  imagePullPolicy: Never
  taints: {{ json .Taints }}
{{- with .ControlPlane }}
controlPlane:
  localAPIEndpoint:
    advertiseAddress: {{ json .Addr }}
    bindPort: {{ .Port }}
{{- end }}
{{- with .Patches }}
patches: {directory: {{ json . }}}
{{- end }}
skipPhases: [preflight]

apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
containerRuntimeEndpoint: {{ json .Socket }}
clusterDomain: {{ json .DNSDomain }}
maxPods: {{ .MaxPods }}
podPidsLimit: {{ .PodPidsLimit }}
rotateCertificates: true
kubeReserved: {cpu: 200m, memory: 250Mi}
systemReserved: {cpu: 200m, memory: 250Mi}
{{- /* A signal that is left out here is off, so the disks keep the kubelet's defaults by name. */}}
evictionHard:
  memory.available: 5%
  pid.available: 10%
  nodefs.available: 10%
  nodefs.inodesFree: 5%
  imagefs.available: 15%
  imagefs.inodesFree: 5%
evictionSoft: {memory.available: 10%}
evictionSoftGracePeriod: {memory.available: 2m}
evictionMaxPodGracePeriod: 120
evictionPressureTransitionPeriod: 30s
containerLogMaxSize: 5Mi
containerLogMaxFiles: 3
{{- with .FeatureGates }}
featureGates: {{ json . }}
{{- end }}
{{- if .AllowCgroupV1 }}
failCgroupV1: false
{{- end }}
{{- with .Ciphers }}
readOnlyPort: 0
streamingConnectionIdleTimeout: 5m
tlsMinVersion: VersionTLS12
tlsCipherSuites: {{ json . }}
{{- end }}
{{- if .CIS }}
serverTLSBootstrap: true
protectKernelDefaults: true
{{- end }}

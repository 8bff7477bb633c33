{{- define "args" }}
  {{- range . }}
  - {name: {{ json .Name }}, value: {{ json .Value }}}
  {{- end }}
{{- end -}}
{{- define "mounts" }}
  {{- range . }}
  - {name: {{ json .Name }}, hostPath: {{ json (or .From .Path) }}, mountPath: {{ json .Path }}, readOnly: {{ not .Writes }}, pathType: {{ json .Type }}}
  {{- end }}
{{- end -}}
{{- define "etcd" }}
    {{- range . }}
    - {name: {{ json .Name }}, value: {{ json .Value }}}
    {{- end }}
{{- end -}}
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
clusterName: {{ json .Name }}
kubernetesVersion: {{ json .Version }}
controlPlaneEndpoint: {{ json .Endpoint }}
imageRepository: {{ json .Repository }}
networking:
  dnsDomain: {{ json .DNSDomain }}
  podSubnet: {{ json .Pods }}
  serviceSubnet: {{ json .Services }}
# kk owns CoreDNS, so kubeadm upgrade must leave it alone.
dns:
  disabled: true
  imageRepository: {{ json .CoreDNS.Repository }}
  imageTag: {{ json .CoreDNS.Tag }}
proxy:
  disabled: {{ .NoProxy }}
etcd:
{{- with .Etcd.External }}
  external:
    endpoints: []
    caFile: {{ json .CAFile }}
    certFile: {{ json .CertFile }}
    keyFile: {{ json .KeyFile }}
{{- else }}
  local:
    imageRepository: {{ json .Etcd.Image.Repository }}
    imageTag: {{ json .Etcd.Image.Tag }}
    dataDir: {{ json .Etcd.DataDir }}
    {{- with .Etcd.Args }}
    extraArgs: {{- template "etcd" . }}
    {{- end }}
    {{- with .Etcd.Env }}
    extraEnvs: {{- template "etcd" . }}
    {{- end }}
{{- end }}
apiServer:
  certSANs: []
  {{- with .APIServerArgs }}
  extraArgs: {{- template "args" . }}
  {{- end }}
  {{- if or .Audit .APIServerMounts }}
  extraVolumes:
  {{- end }}
  {{- if .Audit }}
  - {name: audit-policy, hostPath: /etc/kubernetes/audit, mountPath: /etc/kubernetes/audit, readOnly: true, pathType: DirectoryOrCreate}
  - {name: audit-log, hostPath: /var/log/kubernetes/audit, mountPath: /var/log/kubernetes/audit, pathType: DirectoryOrCreate}
  {{- end }}
  {{- template "mounts" .APIServerMounts }}
controllerManager:
  extraArgs: {{- template "args" .ControllerManagerArgs }}
  {{- with .ControllerManagerMounts }}
  extraVolumes: {{- template "mounts" . }}
  {{- end }}
scheduler:
  extraArgs: {{- template "args" .SchedulerArgs }}
  {{- with .SchedulerMounts }}
  extraVolumes: {{- template "mounts" . }}
  {{- end }}

{{- define "pool" -}}
apiVersion: metallb.io/v1beta1
kind: IPAddressPool
metadata:
  name: {{ .Name }}
  namespace: {{ json .Namespace }}
spec:
  addresses: {{ json .Addresses }}
{{ end }}
{{- define "advertisement" -}}
apiVersion: metallb.io/v1beta1
kind: L2Advertisement
metadata:
  name: {{ .Name }}
  namespace: {{ json .Namespace }}
spec:
  ipAddressPools: [{{ .Name }}]
  {{- with .Owner }}
  nodeSelectors:
  - matchLabels: {kubernetes.io/hostname: {{ json . }}}
  {{- end }}
{{ end }}
{{- /* In either order, no other node ever answers for a node's address. */ -}}
{{- if .Owner -}}
{{ template "advertisement" . }}---
{{ template "pool" . }}
{{- else -}}
{{ template "pool" . }}---
{{ template "advertisement" . }}
{{- end -}}

{{/* The prefix of every object's name. */}}
{{- define "name" -}}
{{ .Release.Name }}{{ if not (contains "metallb" .Release.Name) }}-metallb{{ end }}
{{- end }}

{{/* Takes the top-level context and a component. */}}
{{- define "labels" -}}
{{ dict "app.kubernetes.io/name" "metallb" "app.kubernetes.io/instance" (first .).Release.Name "app.kubernetes.io/component" (last .) | toJson }}
{{- end }}

{{- define "probe" -}}
{{ if .enabled }}{{ merge (omit . "enabled") (dict "httpGet" (dict "path" "/metrics" "port" 7472)) | toJson }}{{ else }}null{{ end }}
{{- end }}

{{/* The prefix of every object's name. */}}
{{- define "name" -}}
{{ .Release.Name }}{{ if not (contains "metallb" .Release.Name) }}-metallb{{ end }}
{{- end }}

{{/* Takes the top-level context and a component. */}}
{{- define "labels" -}}
{{ dict "app.kubernetes.io/name" "metallb" "app.kubernetes.io/instance" (first .).Release.Name "app.kubernetes.io/component" (last .) | toJson }}
{{- end }}

{{/* 0.16 serves its metrics with TLS, on another port, and its health apart from them. */}}
{{- define "port" -}}
{{ semverCompare ">=0.16" .Chart.Version | ternary 9120 7472 }}
{{- end }}

{{/* Takes the top-level context, the address of 0.16's health, and a component's readinessProbe. */}}
{{- define "probe" -}}
{{- $get := semverCompare ">=0.16" (first .).Chart.Version | ternary (dict "path" "/readyz" "port" 17472 "host" (index . 1)) (dict "path" "/metrics" "port" 7472) -}}
{{ with last . }}{{ if .enabled }}{{ merge (omit . "enabled") (dict "httpGet" $get) | toJson }}{{ else }}null{{ end }}{{ end }}
{{- end }}

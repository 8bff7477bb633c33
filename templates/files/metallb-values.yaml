{{- define "component" }}
  image: {repository: {{ json .Repository }}, tag: {{ json .Tag }}}
  # Ready at once, and not ready after the chart's own 30 seconds.
  readinessProbe: {initialDelaySeconds: 0, periodSeconds: 1, failureThreshold: 30}
  {{- with .Tolerations }}
  tolerations: {{ json . }}
  {{- end }}
{{- end -}}
controller: {{- template "component" .Controller }}
  affinity: {{ json .Affinity }}
speaker: {{- template "component" .Speaker }}
  ignoreExcludeLB: {{ .IgnoreExcludeLB }}
  frr: {enabled: false}
frrk8s:
  enabled: false

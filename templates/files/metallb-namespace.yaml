apiVersion: v1
kind: Namespace
metadata:
  name: {{ json .Namespace }}
{{- if .EnforcePodSecurity }}
  labels:
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/audit: privileged
    pod-security.kubernetes.io/warn: privileged
{{- end }}

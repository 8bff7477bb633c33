# Written by kk.
version: 0.1
log:
  level: warn
  accesslog: {disabled: true}
storage:
  filesystem: {rootdirectory: {{ json .DataDir }}}
http:
  addr: ":{{ .Port }}"
{{- if .TLS }}
  tls:
    certificate: {{ json .Certificate }}
    key: {{ json .Key }}
{{- end }}
{{- with .Passwords }}
auth:
  htpasswd: {realm: kubekeel, path: {{ json . }}}
{{- end }}

kind: ConfigMap
metadata: {name: local-path-config}
data:
  config.json: {{ json (printf `{"nodePathMap": [{"node": "DEFAULT_PATH_FOR_NON_LISTED_NODES", "paths": [%s]}]}` (json .Path)) }}
---
kind: StorageClass
metadata:
  name: local-path
  annotations:
    storageclass.kubernetes.io/is-default-class: "{{ .Default }}"

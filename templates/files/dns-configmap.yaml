apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Name }}
  namespace: kube-system
  annotations: {{ json .Annotations }}
data:
  Corefile: {{ json .Corefile }}

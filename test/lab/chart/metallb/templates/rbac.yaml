{{- /* One broad role for both programs; upstream's are narrower. */}}
{{- $name := include "name" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
rules:
- apiGroups: [metallb.io]
  resources: ["*"]
  verbs: ["*"]
- apiGroups: ["", apps, discovery.k8s.io]
  resources: [services, endpoints, endpointslices, nodes, namespaces, pods, configmaps, deployments]
  verbs: [get, list, watch]
- apiGroups: ["", admissionregistration.k8s.io, apiextensions.k8s.io]
  resources: [services/status, events, secrets, validatingwebhookconfigurations, customresourcedefinitions]
  verbs: [get, list, watch, create, update, patch]
{{- range list "controller" "speaker" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}-{{ . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}:{{ . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
- {kind: ServiceAccount, name: {{ $name }}-{{ . }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}

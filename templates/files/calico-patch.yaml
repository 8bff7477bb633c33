kind: ConfigMap
metadata: {name: calico-config}
data:
  calico_backend: {{ json .Backend }}
  typha_service_name: {{ if .Typha.Enabled }}calico-typha{{ else }}none{{ end }}
  veth_mtu: "{{ .VethMTU }}"
---
kind: DaemonSet
metadata: {name: calico-node}
spec:
  template:
    metadata:
      annotations:
        # The pods read the ConfigMap only as they start.
        kubekeel.io/config: "backend={{ .Backend }} typha={{ .Typha.Enabled }} mtu={{ .VethMTU }}"
    spec:
      initContainers:
      - name: install-cni
        env:
        # kk installs the first three itself, and Calico uses none of the others.
        - {name: SKIP_CNI_BINARIES, value: "host-local,loopback,portmap,flannel,tuning"}
      containers:
      - name: calico-node
        env:
        - {name: IP_AUTODETECTION_METHOD, value: {{ json .Detection }}}
        - {name: FELIX_USAGEREPORTINGENABLED, value: "false"}
        {{- if .DualStack }}
        - {name: IP6, value: autodetect}
        - {name: IP6_AUTODETECTION_METHOD, value: kubernetes-internal-ip}
        - {name: FELIX_IPV6SUPPORT, value: "true"}
        {{- end }}
        - {name: CALICO_IPV4POOL_IPIP, value: {{ json .IPIPMode }}}
        {{- range .Pools }}
        - {name: CALICO_IPV{{ .Family }}POOL_CIDR, value: {{ json .CIDR }}}
        - {name: CALICO_IPV{{ .Family }}POOL_BLOCK_SIZE, value: "{{ .BlockSize }}"}
        - {name: CALICO_IPV{{ .Family }}POOL_VXLAN, value: {{ json .VXLANMode }}}
        - {name: CALICO_IPV{{ .Family }}POOL_NAT_OUTGOING, value: "{{ .NATOutgoing }}"}
        {{- else }}
        - {name: NO_DEFAULT_POOLS, value: "true"}
        {{- end }}
        {{- if and .Pools (not .DualStack) }}
        # Or Calico would make up a range.
        - {name: CALICO_IPV6POOL_CIDR, value: none}
        {{- end }}
        {{- if eq .Backend "vxlan" }}
        # BIRD does not run.
        livenessProbe: {exec: {command: [/bin/calico-node, -felix-live]}}
        readinessProbe: {exec: {command: [/bin/calico-node, -felix-ready]}}
        {{- end }}
---
kind: Deployment
metadata: {name: calico-kube-controllers}
spec:
  replicas: {{ .Controller.Replicas }}
  {{- with .Controller.NodeSelector }}
  template: {spec: {nodeSelector: {{ json . }}}}
  {{- end }}
{{- if .Typha.Enabled }}
---
kind: Deployment
metadata: {name: calico-typha}
spec:
  replicas: {{ .Typha.Replicas }}
  {{- with .Typha.NodeSelector }}
  template: {spec: {nodeSelector: {{ json . }}}}
  {{- end }}
{{- end }}

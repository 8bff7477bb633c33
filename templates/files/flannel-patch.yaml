kind: ConfigMap
metadata: {name: kube-flannel-cfg}
data:
  net-conf.json: {{ json (json .) }}
---
kind: DaemonSet
metadata: {name: kube-flannel-ds}
spec:
  template:
    metadata:
      annotations:
        # The pods read the ConfigMap only as they start.
        kubekeel.io/config: {{ json (json .) }}
    spec:
      containers:
      - name: kube-flannel
        env:
        # Or Flannel would take the link of the default route.
        - name: FLANNELD_IFACE
          valueFrom: {fieldRef: {fieldPath: status.hostIP}}
        {{- if eq .Backend.Type "udp" }}
        # This back end opens /dev/net/tun.
        securityContext: {privileged: true}
        {{- end }}

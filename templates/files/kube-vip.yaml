# Written by kk.
apiVersion: v1
kind: Pod
metadata:
  name: kube-vip
  namespace: kube-system
  annotations: {kubekeel.io/kubeconfig: {{ json .Kubeconfig }}}
spec:
  hostNetwork: true
  {{- if .SELinux }}
  securityContext: {seLinuxOptions: {type: spc_t}}
  {{- end }}
  priorityClassName: system-node-critical
  # It reaches its own host's API server under this name.
  hostAliases:
  - {ip: 127.0.0.1, hostnames: [kubernetes]}
  containers:
  - name: kube-vip
    image: {{ json .Image }}
    imagePullPolicy: IfNotPresent
    args: [manager]
    env:
    - {name: address, value: {{ json .Address }}}
    - {name: port, value: "{{ .Port }}"}
    - {name: vip_interface, value: {{ json .Link }}}
    - {name: vip_subnet, value: "32"}
    - {name: vip_nodename, value: {{ json .Node }}}
    {{- if .BGP }}
    - {name: vip_arp, value: "false"}
    - {name: bgp_enable, value: "true"}
    - {name: bgp_routerid, value: {{ json .Router }}}
    - {name: bgp_as, value: "65000"}
    - {name: bgp_peers, value: {{ json .Peers }}}
    {{- else }}
    - {name: vip_arp, value: "true"}
    {{- end }}
    - {name: cp_enable, value: "true"}
    - {name: cp_namespace, value: kube-system}
    - {name: vip_leaderelection, value: "true"}
    - {name: vip_leasename, value: plndr-cp-lock}
    # Longer than an election in etcd, so that one does not move the address.
    - {name: vip_leaseduration, value: "15"}
    - {name: vip_renewdeadline, value: "10"}
    - {name: vip_retryperiod, value: "2"}
    securityContext:
      capabilities: {drop: [ALL], add: [NET_ADMIN, NET_RAW]}
    volumeMounts:
    - {name: kubeconfig, mountPath: /etc/kubernetes/admin.conf, readOnly: true}
  volumes:
  - name: kubeconfig
    hostPath: {path: {{ json .Kubeconfig }}, type: File}

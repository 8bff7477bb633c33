apiVersion: v1
kind: Pod
metadata: {name: kube-vip, namespace: kube-system}
spec:
  hostNetwork: true
  hostAliases:
  - ip: 127.0.0.1
    hostnames: [kubernetes]
  containers:
  - name: kube-vip
    image: ghcr.io/kube-vip/kube-vip:lab
    imagePullPolicy: Never
    args: [manager]
    env:
    - {value: 10.77.0.10, name: address}
    - {value: "6443", name: port}
    - {value: eth0, name: vip_interface}
    - {value: "32", name: vip_subnet}
    - {value: node1, name: vip_nodename}
    - {value: "true", name: vip_arp}
    - {value: "true", name: cp_enable}
    - {value: "true", name: svc_enable}
    - {value: kube-system, name: cp_namespace}
    - {value: "true", name: vip_leaderelection}
    securityContext:
      capabilities: {add: [NET_ADMIN, NET_RAW]}
    volumeMounts:
    - {name: kubeconfig, mountPath: /etc/kubernetes/admin.conf}
  volumes:
  - name: kubeconfig
    hostPath: {path: /etc/kubernetes/super-admin.conf}

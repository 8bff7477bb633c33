# Written by kk.
apiVersion: v1
kind: Pod
metadata:
  name: haproxy
  namespace: kube-system
  labels: {k8s-app: kube-haproxy}
spec:
  hostNetwork: true
  {{- if .SELinux }}
  securityContext: {seLinuxOptions: {type: spc_t}}
  {{- end }}
  priorityClassName: system-node-critical
  # While it lingers, the next one cannot start.
  terminationGracePeriodSeconds: 1
  containers:
  - name: haproxy
    image: {{ json .Image }}
    imagePullPolicy: IfNotPresent
    command: [haproxy, -db, -f, /usr/local/etc/haproxy/haproxy.cfg]
    env:
    # A new config makes a new pod.
    - {name: CONFIG_DIGEST, value: {{ json .Digest }}}
    resources:
      requests: {cpu: 25m, memory: 32Mi}
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      {{- if lt .Port 1024 }}
      runAsUser: 0
      capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}
      {{- else }}
      capabilities: {drop: [ALL]}
      {{- end }}
    volumeMounts:
    - {name: config, mountPath: /usr/local/etc/haproxy, readOnly: true}
  volumes:
  - name: config
    hostPath: {path: {{ json .Dir }}, type: Directory}

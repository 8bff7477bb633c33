apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nodelocaldns
  namespace: kube-system
  labels:
    k8s-app: nodelocaldns
    app.kubernetes.io/managed-by: kubekeel
spec:
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 20%}
  selector:
    matchLabels: {k8s-app: nodelocaldns}
  template:
    metadata:
      labels: {k8s-app: nodelocaldns}
      annotations:
        kubekeel.io/corefile: {{ json .Stamp }}
        prometheus.io/port: "9253"
        prometheus.io/scrape: "true"
    spec:
      automountServiceAccountToken: false
      priorityClassName: system-node-critical
      hostNetwork: true
      {{- if .SELinux }}
      securityContext: {seLinuxOptions: {type: spc_t}}
      {{- end }}
      dnsPolicy: Default
      terminationGracePeriodSeconds: 5
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
      - {operator: Exists}
      containers:
      - name: node-cache
        image: {{ json .Image }}
        imagePullPolicy: IfNotPresent
        # Without -pidfile, node-cache writes its iptables rules only after a minute.
        args: [-localip, {{ json .Address }}, -conf, /etc/coredns/Corefile, -upstreamsvc, coredns, -health-port, "9254", -pidfile, /run/node-cache.pid]
        resources:
          requests: {cpu: 25m, memory: 70Mi}
          limits: {memory: 200Mi}
        livenessProbe:
          httpGet: {host: {{ json .Address }}, path: /health, port: 9254}
          initialDelaySeconds: 60
          timeoutSeconds: 5
          failureThreshold: 5
        readinessProbe:
          httpGet: {host: {{ json .Address }}, path: /health, port: 9254}
          periodSeconds: 1
          timeoutSeconds: 2
          failureThreshold: 10
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          capabilities: {add: [NET_ADMIN, NET_RAW]}
        volumeMounts:
        - {name: config-volume, mountPath: /etc/coredns}
        - {name: xtables-lock, mountPath: /run/xtables.lock}
      volumes:
      - {name: config-volume, configMap: {name: nodelocaldns}}
      - {name: xtables-lock, hostPath: {path: /run/xtables.lock, type: FileOrCreate}}

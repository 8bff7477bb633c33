apiVersion: apps/v1
kind: Deployment
metadata: {name: metrics}
spec:
  selector: {matchLabels: {app: metrics}}
  template:
    metadata: {labels: {app: metrics}}
    spec:
      serviceAccountName: metrics
      volumes: [{name: own-certificate, emptyDir: {}}]
      containers:
      - name: server
        image: {{ .Values.image }}
        # There is no --kubelet-insecure-tls: it checks each kubelet by the cluster's CA.
        command: [/metrics-server, --secure-port=8443, --cert-dir=/own, --kubelet-preferred-address-types=InternalIP, --metric-resolution=15s]
        volumeMounts: [{name: own-certificate, mountPath: /own}]
        readinessProbe: {httpGet: {scheme: HTTPS, port: 8443, path: /readyz}, periodSeconds: 2}
---
apiVersion: v1
kind: Service
metadata: {name: metrics}
spec: {selector: {app: metrics}, ports: [{name: https, port: 443, targetPort: 8443}]}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.metrics.k8s.io}
spec:
  group: metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {name: metrics, namespace: {{ .Release.Namespace }}}
  # This is about the server's own certificate, which it signs itself.
  insecureSkipTLSVerify: true

{{- $name := include "name" . }}
{{- $labels := include "labels" (list . "controller") }}
{{- with .Values.controller }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-controller
  labels: {{ $labels }}
spec:
  selector:
    matchLabels: {{ $labels }}
  template:
    metadata:
      labels: {{ $labels }}
    spec:
      serviceAccountName: {{ $name }}-controller
      terminationGracePeriodSeconds: 0
      securityContext: {runAsNonRoot: true, runAsUser: 65534, fsGroup: 65534}
      tolerations: {{ toJson .tolerations }}
      affinity: {{ toJson .affinity }}
      containers:
      - name: controller
        image: {{ printf "%s:%s" .image.repository (.image.tag | default $.Chart.AppVersion) | quote }}
        args: [--port={{ include "port" $ }}, --log-level={{ .logLevel }}]
        env:
        - {name: METALLB_ML_SECRET_NAME, value: {{ $name }}-memberlist}
        - {name: METALLB_DEPLOYMENT, value: {{ $name }}-controller}
        - {name: METALLB_POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        ports:
        - {name: monitoring, containerPort: {{ include "port" $ }}}
        - {name: webhook-server, containerPort: 9443}
        readinessProbe: {{ include "probe" (list $ "" .readinessProbe) }}
        securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
        volumeMounts:
        - {name: cert, mountPath: /tmp/k8s-webhook-server/serving-certs, readOnly: true}
      volumes:
      - {name: cert, secret: {secretName: metallb-webhook-cert}}
{{- end }}

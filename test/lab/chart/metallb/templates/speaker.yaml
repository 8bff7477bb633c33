{{- if or .Values.speaker.frr.enabled .Values.frrk8s.enabled }}
{{- fail "the lab has no FRR image: set speaker.frr.enabled and frrk8s.enabled to false" }}
{{- end }}
{{- $name := include "name" . }}
{{- $labels := include "labels" (list . "speaker") }}
{{- with .Values.speaker }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}-speaker
  labels: {{ $labels }}
spec:
  selector:
    matchLabels: {{ $labels }}
  template:
    metadata:
      labels: {{ $labels }}
    spec:
      serviceAccountName: {{ $name }}-speaker
      terminationGracePeriodSeconds: 0
      hostNetwork: true
      tolerations:
      {{- if .tolerateMaster }}
      - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
      {{- end }}
      {{- range .tolerations }}
      - {{ toJson . }}
      {{- end }}
      containers:
      - name: speaker
        image: {{ printf "%s:%s" .image.repository (.image.tag | default $.Chart.AppVersion) | quote }}
        args: [--port={{ include "port" $ }}{{ if .ignoreExcludeLB }}, --ignore-exclude-lb{{ end }}]
        env:
        {{- range $variable, $field := dict "NODE_NAME" "spec.nodeName" "HOST" "status.hostIP" "ML_BIND_ADDR" "status.podIP" "POD_NAME" "metadata.name" }}
        - {name: METALLB_{{ $variable }}, valueFrom: {fieldRef: {fieldPath: {{ $field }}}}}
        {{- end }}
        - {name: METALLB_ML_LABELS, value: "app.kubernetes.io/name=metallb,app.kubernetes.io/component=speaker"}
        - {name: METALLB_ML_BIND_PORT, value: "7946"}
        - {name: METALLB_ML_SECRET_KEY_PATH, value: /etc/ml_secret_key}
        ports:
        - {name: monitoring, containerPort: {{ include "port" $ }}}
        - {name: memberlist-tcp, containerPort: 7946, protocol: TCP}
        - {name: memberlist-udp, containerPort: 7946, protocol: UDP}
        readinessProbe: {{ include "probe" (list $ "127.0.0.1" .readinessProbe) }}
        securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL], add: [NET_RAW]}}
        volumeMounts:
        - {name: memberlist, mountPath: /etc/ml_secret_key}
      volumes:
      - {name: memberlist, secret: {secretName: {{ $name }}-memberlist}}
{{- end }}

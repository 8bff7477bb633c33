# The controller fills in this Secret and the webhooks' CA bundles.
apiVersion: v1
kind: Secret
metadata:
  name: metallb-webhook-cert
---
apiVersion: v1
kind: Service
metadata:
  name: metallb-webhook-service
spec:
  selector: {{ include "labels" (list . "controller") }}
  ports:
  - {port: 443, targetPort: 9443}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: metallb-webhook-configuration
webhooks:
{{- range $kind, $plural := dict "bfdprofile" "bfdprofiles" "bgpadvertisement" "bgpadvertisements" "bgppeer" "bgppeers" "community" "communities" "ipaddresspool" "ipaddresspools" "l2advertisement" "l2advertisements" }}
{{- $version := eq $kind "bgppeer" | ternary "v1beta2" "v1beta1" }}
- name: {{ $kind }}validationwebhook.metallb.io
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig:
    service:
      name: metallb-webhook-service
      namespace: {{ quote $.Release.Namespace }}
      path: /validate-metallb-io-{{ $version }}-{{ $kind }}
  rules:
  - {apiGroups: [metallb.io], apiVersions: [{{ $version }}], resources: [{{ $plural }}], operations: [CREATE, UPDATE]}
{{- end }}

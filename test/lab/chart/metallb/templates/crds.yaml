{{- /* As upstream's, these are ordinary templates: uninstalling deletes them. Unlike upstream's, they have no schema. */}}
{{- range $kind, $plural := dict "BFDProfile" "bfdprofiles" "BGPAdvertisement" "bgpadvertisements" "BGPPeer" "bgppeers" "Community" "communities" "ConfigurationState" "configurationstates" "IPAddressPool" "ipaddresspools" "L2Advertisement" "l2advertisements" "ServiceBGPStatus" "servicebgpstatuses" "ServiceL2Status" "servicel2statuses" }}
{{- $versions := eq $kind "BGPPeer" | ternary (list "v1beta1" "v1beta2") (list "v1beta1") }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ $plural }}.metallb.io
spec:
  group: metallb.io
  scope: Namespaced
  names: {kind: {{ $kind }}, plural: {{ $plural }}}
  versions:
  {{- range $versions }}
  - name: {{ . }}
    served: true
    storage: {{ eq . (last $versions) }}
    subresources: {status: {}}
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
  {{- end }}
  {{- if eq $kind "BGPPeer" }}
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1beta1, v1beta2]
      clientConfig:
        service: {name: metallb-webhook-service, namespace: {{ quote $.Release.Namespace }}, path: /convert}
  {{- end }}
{{- end }}

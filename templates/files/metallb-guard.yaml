apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ .Name }}
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [services, services/status], scope: "*"}
  matchConditions:
  - name: load-balancer
    expression: object.spec.?type.orValue('') == 'LoadBalancer' && !has(object.metadata.deletionTimestamp)
  variables:
  - name: addresses
    expression: |-
      {{ json .Addresses }}
  - name: clashes
    expression: |-
      object.spec.?ports.orValue([]).exists(p, p.protocol == 'TCP' && p.port in {{ json .Ports }})
  - name: holds
    expression: object.?status.?loadBalancer.?ingress.orValue([]).exists(i, i.?ip.orValue('') in variables.addresses)
  - name: notes
    expression: object.metadata.?annotations.orValue({})
  - name: pool
    expression: variables.notes[?'metallb.io/address-pool'].or(variables.notes[?'metallb.universe.tf/address-pool']).orValue('{{ .Pool }}')
  - name: asked
    expression: variables.notes[?'metallb.io/loadBalancerIPs'].or(variables.notes[?'metallb.universe.tf/loadBalancerIPs']).or(object.spec.?loadBalancerIP).orValue('')
  - name: elsewhere
    expression: >-
      has(object.spec.loadBalancerClass) || variables.pool != '{{ .Pool }}' ||
      variables.asked != '' && !variables.asked.split(',').exists(a, a.trim() in variables.addresses)
  validations:
  - expression: "!variables.clashes || variables.elsewhere && !variables.holds"
    reason: Forbidden
    message: {{ json .Message }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .Name }}
spec:
  policyName: {{ .Name }}
  validationActions: [Deny]

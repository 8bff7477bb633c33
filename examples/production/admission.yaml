# This takes the place of the profile's own, so it has Pod Security too.
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- name: PodSecurity
  configuration:
    apiVersion: pod-security.admission.config.k8s.io/v1
    kind: PodSecurityConfiguration
    defaults: {enforce: baseline, warn: restricted, audit: restricted}
    exemptions:
      namespaces: [kube-system, metallb-system]
- name: EventRateLimit
  path: event-limits.yaml

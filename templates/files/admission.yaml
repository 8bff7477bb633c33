# Written by kk for profile: cis. Give kubernetes.admissionConfigFile to have your own.
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- name: PodSecurity
  configuration:
    apiVersion: pod-security.admission.config.k8s.io/v1
    kind: PodSecurityConfiguration
    defaults: {enforce: baseline, warn: restricted, audit: restricted}
    exemptions:
      namespaces: {{ json . }}

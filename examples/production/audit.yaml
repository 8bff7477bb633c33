apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: None
  nonResourceURLs: ["/healthz*", "/livez*", "/readyz*", /version]
- level: None
  resources: [{group: coordination.k8s.io, resources: [leases]}]
# Who has granted what.
- level: RequestResponse
  verbs: [create, update, patch, delete]
  resources: [{group: rbac.authorization.k8s.io}]
# No other body is logged: it may hold a secret.
- level: Metadata

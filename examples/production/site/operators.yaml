# The group operators may look at everything but Secrets, by a certificate or by the site's login.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: operators}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: operators}
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "oidc:operators"}

apiVersion: v1
kind: Secret
type: bootstrap.kubernetes.io/token
metadata:
  name: {{ json .SecretName }}
  namespace: kube-system
stringData:
  description: Made by kk to join nodes
  token-id: {{ json .ID }}
  token-secret: {{ json .Secret.Reveal }}
  expiration: {{ json .Expires }}
  usage-bootstrap-authentication: "true"
  auth-extra-groups: system:bootstrappers:kubeadm:default-node-token

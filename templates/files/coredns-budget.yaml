# A drain takes one name server at a time, and none that is the last to answer of several.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: coredns
  namespace: kube-system
  labels:
    app.kubernetes.io/managed-by: kubekeel
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {k8s-app: kube-dns}

# What kk last gave kubeadm, so that a later run can tell what the file changes.
apiVersion: v1
kind: ConfigMap
metadata:
  name: kubekeel
  namespace: kube-system
data:
  format: "1"
  cluster: {{ json .Cluster }}
  kubelet: {{ json .Kubelet }}
  proxy: {{ json .Proxy }}

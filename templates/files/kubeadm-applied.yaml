# What kk last gave kubeadm, so that a later run can tell what the file changes,
# and what kubeadm made of it, so that it can tell what somebody else has.
apiVersion: v1
kind: ConfigMap
metadata:
  name: kubekeel
  namespace: kube-system
data:
  {{- /* A kk that knows nothing of adoption must keep off an adopted cluster. */}}
  format: "{{ if .Adopted }}2{{ else }}1{{ end }}"
  cluster: {{ json .Applied.Cluster }}
  kubelet: {{ json .Applied.Kubelet }}
  proxy: {{ json .Applied.Proxy }}
  stored-cluster: {{ json .Stored.Cluster }}
  stored-kubelet: {{ json .Stored.Kubelet }}
  stored-proxy: {{ json .Stored.Proxy }}

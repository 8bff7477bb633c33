# The Deployment is someone else's. kk sets this alone, so that the pods follow their Corefile.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: coredns
  namespace: kube-system
spec:
  template:
    metadata:
      annotations:
        kubekeel.io/corefile: {{ json .Stamp }}

# The hosts for the pipelines in this folder. kk run and kk exec read only
# hosts, roleGroups and ssh, so the file of a cluster serves as well.
apiVersion: kubekeel/v1
kind: Cluster
spec:
  ssh: {user: ops}
  hosts:
  - {name: node1, address: 203.0.113.11}
  - {name: node2, address: 203.0.113.12}
  - {name: node3, address: 203.0.113.13}
  roleGroups:
    control-plane: [node1]
    worker: [node2, node3]

# Check this file with: kk validate -f FILE
apiVersion: kubekey.kubesphere.io/v1alpha2
kind: Cluster
metadata:
  name: {{name}}
spec:
  ssh: # defaults for all hosts; your SSH agent and ~/.ssh/config are used too
    user: root
    # privateKeyPath: ~/.ssh/id_ed25519
    # password: ${env:NODE_PASSWORD}
  hosts: # add internalAddress where the hosts reach each other on another network
  - {name: node1, address: 203.0.113.11}
  - {name: node2, address: 203.0.113.12}
  - {name: node3, address: 203.0.113.13}
  roleGroups:
    control-plane:
    - node1
    worker:
    - node[2:3]
  # controlPlaneEndpoint: # for several control-plane hosts
  #   internalLoadbalancer: haproxy
  kubernetes:
    version: {{version}}
  etcd:
    type: kubeadm
  network:
    # bridge needs all hosts on one subnet, and enforces no NetworkPolicy.
    # For that, use calico or cilium.
    plugin: bridge
    kubePodsCIDR: 10.233.64.0/18
    kubeServiceCIDR: 10.233.0.0/18
  # loadBalancer: # MetalLB, for Services of type LoadBalancer
  #   addresses: [203.0.113.240-203.0.113.250]

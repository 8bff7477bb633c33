# shellcheck shell=sh
# Starts a cluster with no name for its API, unless /root/more.yaml has one, and then edits a manifest, as people do.
set -e
tag() { sed -n "s|.*/$1:||p" /root/kit/images.txt; }
cat >/root/kubeadm.yaml <<YAML
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
nodeRegistration: {imagePullPolicy: Never}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: $(kubeadm version -o short)
etcd: {local: {imageTag: $(tag etcd)}}
dns: {imageTag: $(tag coredns)}
networking: {serviceSubnet: 10.96.0.0/16, podSubnet: 10.233.64.0/18}
apiServer: {extraArgs: [{name: event-ttl, value: 2h}]}
$([ ! -e /root/more.yaml ] || cat /root/more.yaml)
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
maxPods: 77
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
YAML
mkdir -p /root/patches
printf '[{"op": "add", "path": "/spec/containers/0/command/-", "value": "--max-requests-inflight=333"}]' >/root/patches/kube-apiserver+json.json
sed -i 's|^nodeRegistration:|patches: {directory: /root/patches}\n&|' /root/kubeadm.yaml
kubeadm init --config /root/kubeadm.yaml --skip-phases preflight

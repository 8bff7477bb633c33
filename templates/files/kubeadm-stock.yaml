apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: {{ json .Address }}, bindPort: {{ .Port }}}
nodeRegistration: {name: {{ json .Node }}, criSocket: "unix:///run/containerd/containerd.sock"}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: {{ json .Version }}
clusterName: {{ json .Name }}
networking: {dnsDomain: {{ json .Domain }}, podSubnet: {{ json .Pods }}, serviceSubnet: {{ json .Services }}}
etcd:
{{- if .EtcdData }}
  local: {dataDir: {{ json .EtcdData }}}
{{- else }}
  external: {endpoints: {{ json .Etcd.Endpoints }}, caFile: {{ json .Etcd.CAFile }}, certFile: {{ json .Etcd.CertFile }}, keyFile: {{ json .Etcd.KeyFile }}}
{{- end }}

apiVersion: kubekey.kubesphere.io/v1alpha2
kind: Manifest
metadata:
  name: bundle
spec:
  arches: [arm64, x86_64, amd64]
  operatingSystems:
  - arch: amd64
    type: linux
    id: ubuntu
    version: 22.10
    repository:
      iso:
        localPath:
        url: https://files.example.test/ubuntu.iso
  kubernetesDistributions:
  - type: kubernetes
    version: 1.33.4
  components:
    helm:
      version: v3.18.5
    containerRuntimes:
    - type: docker
      version: 24.0.9
    - type: containerd
      version: 1.7.13
    calicoctl:
      version: v3.27.4
  images:
  - docker.io/library/busybox:1.37
  - registry.example.test:5000/team/app:1.0
  checksums:
    runc.amd64: sha256:ABABABABABABABABABABABABABABABABABABABABABABABABABABABABABABABAB
  registry:
    auths: {}

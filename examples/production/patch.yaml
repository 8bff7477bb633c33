# For patch night: kk reboot -f cluster.yaml --run patch.yaml --if-needed
apiVersion: kubekeel/v1
kind: Pipeline
metadata: {name: patch}
spec:
  modules:
  - name: os
    tasks:
    - name: upgrade
      command: apt-get update -q && apt-get upgrade -qy
      env: {DEBIAN_FRONTEND: noninteractive}

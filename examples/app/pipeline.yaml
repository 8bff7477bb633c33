# Renders a manifest on the workstation and applies it on the first master.
#
#   kk run -f hosts.yaml app/pipeline.yaml --set replicas=3 --dry-run
apiVersion: kubekeel/v1
kind: Pipeline
metadata: {name: app}
spec:
  vars:
    namespace: hello
    image: docker.io/library/busybox:1.37
    replicas: 2
    greeting: Hello from KubeKeel
  modules:
  - name: app
    tasks:
    - name: apply
      kubectl: {apply: app.yaml.tmpl}
      retry: {attempts: 3}
    - name: ready
      kubectl:
        args: [rollout, status, deployment/hello, --timeout=5m]
        namespace: "{{ .Vars.namespace }}"
      readOnly: true

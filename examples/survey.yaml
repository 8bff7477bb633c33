# Looks at every host and changes none, so it takes no lock. It saves each
# host's os-release under survey/, and fails where the disk is nearly full.
#
#   kk run -f hosts.yaml survey.yaml --ignore-err --set fullAt=80
apiVersion: kubekeel/v1
kind: Pipeline
metadata: {name: survey}
spec:
  vars: {fullAt: 90, saveIn: survey}
  modules:
  - name: release
    tasks:
    - name: save
      fetch: {src: /etc/os-release, dest: "{{ .Vars.saveIn }}"}
  - name: disk
    after: []
    tasks:
    - name: measure
      command: df --output=pcent /var | tr -dc 0-9
      readOnly: true
      register: used
    - name: show
      print: "{{ .Host.Facts.OS }} on {{ .Host.Facts.Arch }}, /var is {{ .Results.used.Stdout }}% full"
    - name: judge
      when: ge (atoi .Results.used.Stdout) .Vars.fullAt
      fail: /var is nearly full

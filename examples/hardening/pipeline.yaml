# Hardens SSH and the OS. It keeps key logins, root's too: see that kk has a key before you run it.
#
#   kk run -f hosts.yaml hardening/pipeline.yaml --vars hardening/site.yaml --hosts node2 --dry-run
apiVersion: kubekeel/v1
kind: Pipeline
metadata: {name: hardening}
spec:
  modules:
  - {include: os.yaml, name: os}
  - {include: ssh.yaml, name: ssh}

apiVersion: v1
kind: Config
clusters:
- name: cluster
  cluster:
    server: {{ json .Server }}
    certificate-authority-data: {{ json .CA }}
users:
- name: join
  user:
    token: {{ json .Token.Reveal }}
contexts:
- name: join
  context: {cluster: cluster, user: join}
current-context: join

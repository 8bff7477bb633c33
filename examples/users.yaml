# Gives each user an account and a key on every host.
#
#   kk run -f hosts.yaml users.yaml --dry-run
apiVersion: kubekeel/v1
kind: Pipeline
metadata: {name: users}
spec:
  vars:
    users:
    - {name: deploy, key: ssh-ed25519 AAAA-replace-me deploy}
    - {name: audit, key: ssh-ed25519 AAAA-replace-me audit}
  modules:
  - name: users
    tasks:
    - name: accounts
      loop: "{{ .Vars.users }}"
      env: {NAME: "{{ .Item.name }}"}
      unless: id "$NAME"
      command: useradd --create-home --shell /bin/bash "$NAME"
    - name: keys
      loop: "{{ .Vars.users }}"
      template:
        content: "{{ .Item.key }}\n"
        dest: /home/{{ .Item.name }}/.ssh/authorized_keys
        owner: "{{ .Item.name }}"
        mode: "0600"

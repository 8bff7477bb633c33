# Turns bare Debian hosts into web servers, and keeps them so. After a host is
# reinstalled, two commands rebuild it:
#
#   kk hosts forget node2 -f hosts.yaml
#   kk run -f hosts.yaml web/pipeline.yaml
apiVersion: kubekeel/v1
kind: Pipeline
metadata: {name: web}
spec:
  vars: {port: 8080}
  modules:
  - name: base
    tasks:
    - name: packages
      hosts: worker
      unless: command -v busybox
      command: apt-get update -q && apt-get install -qy busybox
      env: {DEBIAN_FRONTEND: noninteractive}
      retry: {attempts: 3, delay: 5s}
    - name: account
      hosts: worker
      unless: id site
      command: useradd --system --shell /usr/sbin/nologin site

  - name: content
    after: []
    tasks:
    - name: pages
      hosts: worker
      copy: {src: site, dest: /srv/site}
    - name: name
      hosts: worker
      template: {content: "{{ .Host.Name }}\n", dest: /srv/site/host.txt}

  # One host at a time, so a bad change stops before it reaches the second.
  - name: serve
    after: [base, content]
    batch: 1
    tasks:
    - name: unit
      hosts: worker
      template: {src: site.service.tmpl, dest: /etc/systemd/system/site.service}
    - name: start
      hosts: worker
      service: {name: site, state: running, enabled: true, restartOn: [/etc/systemd/system/site.service]}
    - name: answer
      hosts: worker
      command: busybox wget -qO- "http://127.0.0.1:$PORT/host.txt"
      env: {PORT: "{{ .Vars.port }}"}
      readOnly: true
      register: page
      until: eq .Results.page.Stdout .Host.Name
      retry: {attempts: 10, delay: 200ms}
      timeout: 30s

apiVersion: kubekeel/v1
kind: Pipeline
spec:
  vars:
    ssh:
      PermitRootLogin: prohibit-password
      PasswordAuthentication: "no"
      KbdInteractiveAuthentication: "no"
      PermitEmptyPasswords: "no"
      HostbasedAuthentication: "no"
      PermitUserEnvironment: "no"
      X11Forwarding: "no"
      AllowAgentForwarding: "no"
      # kk reaches the Kubernetes API through a local forward, and is slower without.
      AllowTcpForwarding: local
      LoginGraceTime: 30
      MaxAuthTries: 3
      ClientAliveInterval: 300
      LogLevel: VERBOSE
      Ciphers: aes256-gcm@openssh.com,aes128-gcm@openssh.com,aes256-ctr
      MACs: hmac-sha2-512-etm@openssh.com,hmac-sha2-256-etm@openssh.com
      KexAlgorithms: curve25519-sha256,diffie-hellman-group16-sha512
  modules:
  # A mistake then locks one host out, and not all.
  - name: server
    batch: 1
    tasks:
    - name: settings
      template:
        content: |
          # Written by kk. sshd takes the first value that it reads.
          {{- range $key, $value := .Vars.ssh }}
          {{ $key }} {{ $value }}
          {{- end }}
        dest: /etc/ssh/sshd_config.d/00-hardening.conf
        mode: "0600"
        validate: sshd -t -f "$FILE"
    - name: include
      line:
        path: /etc/ssh/sshd_config
        line: Include /etc/ssh/sshd_config.d/*.conf
        before: ^[^#]
        validate: sshd -t -f "$FILE"
    - name: moduli
      unless: "[ ! -e /etc/ssh/moduli ] || ! awk '!/^#/ && $5 < 3071' /etc/ssh/moduli | grep -q ."
      command: cd /etc/ssh && awk '/^#/ || $5 >= 3071' moduli >moduli.new && mv moduli.new moduli
    - name: private
      file: {path: /etc/ssh/sshd_config, mode: "0600", owner: root}
    - name: restart
      service:
        name: '{{ if has "debian" (append .Host.Facts.OSLike .Host.Facts.OS) }}ssh{{ else }}sshd{{ end }}'
        restartOn: [/etc/ssh/sshd_config, /etc/ssh/sshd_config.d/00-hardening.conf]

apiVersion: kubekeel/v1
kind: Pipeline
spec:
  vars:
    packages:
      wanted: []
      unwanted: [telnetd, telnet-server, rsh-server, xinetd, ypserv, prelink]
    # Forwarding and rp_filter are left alone: a cluster's network needs them as they are.
    sysctls:
      net.ipv4.conf.all.accept_redirects: 0
      net.ipv4.conf.all.accept_source_route: 0
      net.ipv4.conf.all.send_redirects: 0
      net.ipv4.conf.all.log_martians: 1
      net.ipv4.icmp_echo_ignore_broadcasts: 1
      net.ipv4.tcp_syncookies: 1
      fs.suid_dumpable: 0
      fs.protected_hardlinks: 1
      fs.protected_symlinks: 1
      kernel.dmesg_restrict: 1
      kernel.kptr_restrict: 2
      kernel.randomize_va_space: 2
    logins: {UMASK: "027", PASS_MAX_DAYS: 365, PASS_MIN_DAYS: 1, LOGIN_RETRIES: 3}
    unusedModules: [cramfs, freevxfs, hfs, hfsplus, jffs2, udf, dccp, rds, tipc]
    noSetuid: [/usr/bin/chfn, /usr/bin/chsh, /usr/bin/rcp, /usr/bin/rlogin, /usr/bin/rsh]
  modules:
  - name: packages
    tasks:
    - {name: remove, package: {name: "{{ .Vars.packages.unwanted }}", state: absent}}
    - {name: install, package: {name: "{{ .Vars.packages.wanted }}"}}
  - name: kernel
    lockstep: false
    tasks:
    - name: modules
      template:
        content: "{{ range .Vars.unusedModules }}install {{ . }} /bin/false\n{{ end }}"
        dest: /etc/modprobe.d/hardening.conf
    - name: core-dumps
      copy: {content: "* hard core 0\n", dest: /etc/security/limits.d/10-hardening.conf}
    - name: sysctls
      template:
        content: "{{ range $key, $value := .Vars.sysctls }}{{ $key }} = {{ $value }}\n{{ end }}"
        dest: /etc/sysctl.d/90-hardening.conf
    - name: apply
      service: {name: systemd-sysctl, restartOn: [/etc/sysctl.d/90-hardening.conf]}
    - name: ctrl-alt-del
      file: {path: /etc/systemd/system/ctrl-alt-del.target, state: link, target: /dev/null}
  - name: accounts
    lockstep: false
    tasks:
    - name: logins
      loop: "{{ keys .Vars.logins }}"
      line: {path: /etc/login.defs, match: '^{{ .Item }}\s', line: "{{ .Item }} {{ get .Vars.logins .Item }}"}
    - name: trust
      loop: [/etc/hosts.equiv, /root/.rhosts, /root/.netrc]
      file: {path: "{{ .Item }}", state: absent}
    - name: system-shells
      command: "awk -F: '$3 > 0 && $3 < 1000 && $7 ~ /sh$/ { print $1 }' /etc/passwd"
      readOnly: true
      register: shells
    - name: no-shell
      loop: '{{ .Results.shells.Stdout | splitList "\n" | compact }}'
      env: {NAME: "{{ .Item }}"}
      command: usermod --shell /usr/sbin/nologin "$NAME"
  - name: access
    lockstep: false
    tasks:
    - name: root
      file: {path: /root, mode: "0700"}
    - name: cron
      loop: [/etc/cron.d, /etc/cron.hourly, /etc/cron.daily, /etc/cron.weekly, /etc/cron.monthly]
      env: {FOLDER: "{{ .Item }}"}
      unless: '[ ! -d "$FOLDER" ]'
      file: {path: "{{ .Item }}", mode: "0700", owner: root}
    - name: setuid
      loop: "{{ .Vars.noSetuid }}"
      env: {PROGRAM: "{{ .Item }}"}
      unless: '[ ! -u "$PROGRAM" ]'
      file: {path: "{{ .Item }}", mode: "0755"}

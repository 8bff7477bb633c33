# What differs at one site. Mappings are merged with the defaults in os.yaml and ssh.yaml.
ssh:
  ClientAliveInterval: 600
sysctls:
  net.ipv4.conf.all.log_martians: 0

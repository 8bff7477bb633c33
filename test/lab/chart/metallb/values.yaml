# The names are upstream's, and so are the defaults that kk must override.
controller:
  image: {repository: quay.io/metallb/controller, tag: ""}
  logLevel: info
  tolerations: []
  affinity: {}
  readinessProbe: {enabled: true, initialDelaySeconds: 10, periodSeconds: 10, timeoutSeconds: 1, successThreshold: 1, failureThreshold: 3}
speaker:
  image: {repository: quay.io/metallb/speaker, tag: ""}
  ignoreExcludeLB: false
  tolerateMaster: true
  tolerations: []
  frr: {enabled: true}
  readinessProbe: {enabled: true, initialDelaySeconds: 10, periodSeconds: 10, timeoutSeconds: 1, successThreshold: 1, failureThreshold: 3}
frrk8s:
  enabled: false

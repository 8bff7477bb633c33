image: registry.k8s.io/metrics-server/metrics-server:v0.8.1

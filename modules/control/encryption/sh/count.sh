# Takes a command that prints etcd's values, and counts them by how they begin. No value leaves the host.
{ "$@" || echo k8s:enc:failed:v0::; } | LC_ALL=C grep -aoE '^k8s(:enc:[a-z0-9]+:v[0-9]+:[^:]*:|[^[:print:]])' | tr -d '\0' | sort | uniq -c

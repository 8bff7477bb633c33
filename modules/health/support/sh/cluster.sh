# Takes kubectl's command line. Workloads are listed and not dumped, since their specs may hold
# passwords.
part version.txt "$@" version
part readyz.txt "$@" get --raw '/readyz?verbose'
part nodes.txt "$@" describe nodes
part pods.txt "$@" get pods --all-namespaces -o wide
part workloads.txt "$@" get deployments,daemonsets,statefulsets,poddisruptionbudgets --all-namespaces -o wide
part services.txt "$@" get services,endpointslices --all-namespaces -o wide
part events.txt "$@" get events --all-namespaces --sort-by=.lastTimestamp
part configmaps.yaml "$@" get configmap --namespace=kube-system --ignore-not-found -o yaml kubeadm-config kubelet-config kube-proxy coredns nodelocaldns

# Prints the state of each of containerd's plugins that the kubelet needs, unless that is ok.
socket=$1
plugins=$(ctr --address "$socket" plugins list) || exit
echo "$plugins" | grep -E '^io\.containerd\.(grpc\.v1 +cri|cri\.v1) ' | grep -v ' ok *$'
echo "$plugins" | grep -qE '^io\.containerd\.grpc\.v1 +cri ' || echo cri is disabled

# Runs a program of an image, with no network, and with this folder as /trial.
patience=$1 socket=$2 image=$3
shift 3
timeout "$patience" ctr --address "$socket" --namespace k8s.io run --rm --cgroup '' \
	--mount "type=bind,src=$PWD,dst=/trial,options=rbind:ro" "$image" "${PWD##*/}" "$@" 2>&1 </dev/null

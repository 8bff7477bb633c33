# Takes the socket and a component, and says whether its container is older than its manifest, or has
# crashed twice since that was written.
name=$1 file=/etc/kubernetes/manifests/$1.yaml
for id in $(running "$name"); do
	made=$(k8s containers info "$id" | sed -n 's/^ *"CreatedAt": "\(.*\)".*/\1/p')
	if [ "$(date -d "$made" +%s%N)" -gt "$(date -r "$file" +%s%N)" ]; then echo new; else echo old; fi
done
find /var/log/pods -maxdepth 1 -name "kube-system_$name-*" -newer "$file" | while read -r pod; do
	[ ! -e "$pod/$name/2.log" ] || { echo crashing; tail -qn 3 "$pod/$name"/*.log | cut -d' ' -f4- | cut -c1-400 | uniq | tail -n 3; }
done

# Takes the socket and a component, and says of each of its containers whether it is older than its manifest.
name=$1 file=/etc/kubernetes/manifests/$1.yaml
for id in $(running "$name"); do
	made=$(created "$id")
	if [ "$(date -d "$made" +%s%N)" -gt "$(date -r "$file" +%s%N)" ]; then echo new; else echo old; fi
done

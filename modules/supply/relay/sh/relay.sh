# shellcheck shell=bash
# Takes the name of a function and its arguments. Blobs come from the registry at FROM, as ADDRESS/PORT,
# or else on stdin. LOGIN, KNOCK and PATIENCE go with FROM. bash is the one HTTP client that a bare host has.
set -o pipefail
home=/var/lib/.kubekeel-relay.tmp program=/usr/local/bin/.kubekeel-relay.tmp

die() {
	echo "$*" >&2
	exit 1
}

# get DIGEST SIZE prints a blob.
get() {
	local said line left=$2 piece
	# shellcheck disable=SC2016 # for the inner shell
	said=$(timeout "$KNOCK" bash -c 'exec 3<>"/dev/tcp/$0"' "$FROM" 2>&1) || die "$(echo "${said:-: Connection timed out}" | sed -n '$s/.*: //p'); is a firewall in the way?"
	exec 3<>"/dev/tcp/$FROM" || exit
	printf 'GET /v2/relay/blobs/sha256:%s HTTP/1.0\r\nAuthorization: Basic %s\r\n\r\n' "$1" "$LOGIN" >&3
	read -r -t "${PATIENCE%s}" -u 3 line
	[[ $line == HTTP/*' 200 '* ]] || die "its answer is '${line%$'\r'}'"
	while read -r -t "${PATIENCE%s}" -u 3 line && [[ $line != $'\r' ]]; do :; done
	for (( ; left > 0; left -= piece)); do
		piece=$((left < 1 << 25 ? left : 1 << 25))
		timeout "$PATIENCE" dd bs=256K count="$piece" iflag=count_bytes,fullblock status=none <&3 || die "the transfer has stalled or broken off"
	done
}

obtain() {
	if [[ $FROM ]]; then get "$@"; elif [[ $ZIPPED ]]; then gzip -dc; else cat; fi
}

# checked DIGEST SIZE prints a blob, and fails afterwards if it was another.
checked() {
	local sum
	{ sum=$(obtain "$@" | tee -a /dev/fd/4 | sha256sum) || exit; } 4>&1
	[[ $sum == "$1  -" ]] || die "what arrived does not have the digest $1"
}

# save DIGEST SIZE PATH
save() { checked "$1" "$2" >"$3"; }

blob() { echo "docker/registry/v2/blobs/sha256/${1:0:2}/$1"; }

# store DIGEST SIZE writes as the registry's own storage does, so that the registry can be read-only.
store() {
	local blob link=docker/registry/v2/repositories/relay/_layers/sha256/$1
	blob=$(blob "$1")
	cd "$home" && mkdir -p "$blob" "$link" && save "$1" "$2" "$blob/part" && mv "$blob/part" "$blob/data" && printf 'sha256:%s' "$1" >"$link/link"
}

# import ARGUMENT... gives READER one tar. Stdin has a line for each layer, an empty line, and the rest of the tar,
# which alone names the images.
import() {
	local digest size header
	set +o pipefail
	{
		set -o pipefail
		while read -r digest size header && [[ $digest ]]; do
			base64 -d <<<"$header" && checked "$digest" "$size" </dev/null && head -c $((-size & 511)) /dev/zero || exit
		done
		cat
	} | sh -c "$READER" sh "$@"
}

leave() {
	trap '' TERM
	# From here on, the next run's sweep would finish this.
	rm -rf /run/kubekeel-relay
	[[ -z $registry ]] || kill -KILL "$registry"
	# In a session of its own, since kk's shell gives this one only a second to end.
	setsid --wait rm -rf "$program" "$home" /var/lib/kubekeel/tmp/kubekeel-relay
} 2>/dev/null

# serve ADDRESS:PORT PROGRAM-DIGEST prints a line when blobs can be stored, and another once it listens.
serve() {
	local nobody=65534 address=${1%:*}
	registry=''
	trap leave EXIT
	trap 'exit 143' TERM
	# The host record lists what a power cut would leave; see docs/host-record.md.
	rm -rf "$home" && mkdir -p /run/kubekeel-relay "${program%/*}" || exit
	[[ ! -d /var/lib/kubekeel/tmp ]] || printf '%s\n' "$home" "$program" >/var/lib/kubekeel/tmp/kubekeel-relay
	mkdir -m 750 "$home" && chgrp $nobody "$home" && cd "$home" && echo "$HTPASSWD" >htpasswd || exit
	cat >config.yaml <<-CONFIG || exit
		version: 0.1
		log: {level: error, accesslog: {disabled: true}}
		storage:
		  filesystem: {rootdirectory: $home}
		  maintenance: {readonly: {enabled: true}, uploadpurging: {enabled: false}}
		http: {addr: "$1"}
		auth: {htpasswd: {realm: kubekeel, path: $home/htpasswd}}
	CONFIG
	echo waiting
	until [[ -e $(blob "$2")/data ]]; do sleep 0.05; done
	install -m 755 "$(blob "$2")/data" "$program" || exit
	env -i OTEL_TRACES_EXPORTER=none "$(command -v setpriv)" --reuid $nobody --regid $nobody --clear-groups --no-new-privs "$program" serve config.yaml >&2 &
	registry=$!
	until (exec 3<>"/dev/tcp/${address//[][]/}/${1##*:}") 2>/dev/null; do
		kill -0 "$registry" 2>/dev/null || exit
		sleep 0.05
	done
	echo serving
	wait "$registry"
}

"$@"

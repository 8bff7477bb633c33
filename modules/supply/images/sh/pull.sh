# Takes the socket, the pin, the registry, the image and any second name for it. ctr takes a password
# only where every user can read it, so for a containerd of the host's own the login goes into a
# private copy of the registry's settings.
pin=$2 registry=$3 image=$4 hosts=/etc/containerd/certs.d; shift 4
if [ -n "$LOGIN" ] && ! grep -qs ^Authorization "$hosts/$registry/hosts.toml"; then
	own=$(mktemp -d /run/kubekeel-pull.XXXXXX) || exit
	trap 'rm -rf "$own"' EXIT
	mkdir "$own/$registry" && cp -R "$hosts/$registry/." "$own/$registry" 2>/dev/null
	hosts=$own file=$own/$registry/hosts.toml plain="host.\"http://$registry\""
	printf '\n[header]\nAuthorization = "Basic %s"\n' "$LOGIN" >>"$file"
	! grep -qF "[$plain]" "$file" || printf '[%s.header]\nAuthorization = "Basic %s"\n' "$plain" "$LOGIN" >>"$file"
fi
images pull --hosts-dir "$hosts" "$image" >/dev/null || exit
for alias; do images tag --force "$image" "$alias" >/dev/null || exit; done
for name in "$@" "$image"; do images label "$name" "$pin=pinned" >/dev/null || exit; done

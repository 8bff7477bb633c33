# Takes the kubelet's configuration, then the resolv.conf files.
[ ! -r "$1" ] || sed 's/^/config /' "$1"; echo
shift
for file; do
	[ ! -r "$file" ] || { echo "file $file"; sed -n 's/^[[:space:]]*nameserver[[:space:]]\{1,\}/nameserver /p' "$file"; echo; }
done
pid=$(systemctl show --value -p MainPID kubelet)
[ "${pid:-0}" = 0 ] || { printf 'flags '; tr '\0' ' ' <"/proc/$pid/cmdline"; echo; }
ss -Hlntup '( sport = :53 or sport = :9254 )' | sed 's/^/listener /'

# Waits until systemd has asked etcd to stop, and ends it soon after.
show() { systemctl show --value --property "$1" etcd; }
old=$(show MainPID)
# It gives up soon, since it may hold the host's only session.
for _ in $(seq 30); do
	[ "$(show SubState)" != stop-sigterm ] || break
	sleep 0.1
done
[ "$(show SubState)" = stop-sigterm ] || exit 0
sleep 0.5
[ "$old" = 0 ] || [ "$(show MainPID)" != "$old" ] || kill -KILL "$old"

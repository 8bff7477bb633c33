# Enabling reloads systemd too, and so comes first. Without reset-failed, a unit that has hit its
# start limit refuses to start.
unit=$1 reload=$2; shift 2
case $1 in *able) systemctl -q "$1" -- "$unit" || exit; shift ;; *) ! $reload || systemctl daemon-reload || exit ;; esac
systemctl -q reset-failed -- "$unit" 2>/dev/null
for verb; do systemctl -q "$verb" -- "$unit" || { journalctl -qn 10 -o cat -u "$unit"; exit 1; }; done

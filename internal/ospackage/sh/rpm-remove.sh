for tool in dnf yum; do
	! command -v $tool >/dev/null || exec $tool -q -y remove "$@"
done
exec zypper --quiet --non-interactive remove "$@"

# Installs packages from the host's repositories.
for tool in dnf yum; do
	! command -v $tool >/dev/null || exec $tool -q -y install "$@"
done
exec zypper --quiet --non-interactive install --no-recommends "$@"

# Removes nothing, and keeps the host's own config files.
DEBIAN_FRONTEND=noninteractive apt-get -qy -o DPkg::Lock::Timeout="$LOCK_SECONDS" -o DPkg::Options::=--force-confold \
	--no-install-recommends --no-remove install "$@"

DEBIAN_FRONTEND=noninteractive apt-get -qy -o DPkg::Lock::Timeout="$LOCK_SECONDS" remove "$@"

# Prints what kk knows of every host, in a fixed order.
uname -nrm
nproc
read -r _ memory _ </proc/meminfo
# shellcheck source=/dev/null
if [ -r /etc/os-release ]; then . /etc/os-release; fi
printf '%s\n' "$memory" "${ID-}" "${VERSION_ID-}" "${ID_LIKE-}"

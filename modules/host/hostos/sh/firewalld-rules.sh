# Prints firewalld's stored sources and ports.
# shellcheck disable=SC2046,SC2086 # A line for each word.
zones=$(firewall-cmd --permanent --list-all-zones) && ports=$(firewall-cmd --permanent --list-ports) || exit
printf 'source=%s\n' $(printf '%s\n' "$zones" | sed -n 's/^ *sources://p')
printf 'port=%s\n' $ports

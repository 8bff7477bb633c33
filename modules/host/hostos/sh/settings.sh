# Defines two functions that take sysctls as NAME=VALUE.
file_of() { echo "/proc/sys/$(echo "${1%=*}" | tr . /)"; }
are_set() { for setting; do grep -qx "${setting#*=}" "$(file_of "$setting")" || return; done; }
set_all() { for setting; do are_set "$setting" || echo "${setting#*=}" >"$(file_of "$setting")" || return; done; }

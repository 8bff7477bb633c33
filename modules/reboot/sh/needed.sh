# Prints yes or no, by the distribution's own sign, or else the package that it lacks to tell.
if [ -e /run/reboot-required ]; then
	echo yes
elif command -v dpkg >/dev/null; then
	echo no
elif command -v zypper >/dev/null; then
	zypper --quiet needs-rebooting >/dev/null
	case $? in 0) echo no ;; 102) echo yes ;; *) exit 1 ;; esac
elif command -v needs-restarting >/dev/null; then
	needs-restarting -r >/dev/null
	case $? in 0) echo no ;; 1) echo yes ;; *) exit 1 ;; esac
else
	echo dnf-utils
fi

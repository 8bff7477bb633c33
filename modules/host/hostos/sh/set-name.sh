# Needs no D-Bus, which hostnamectl does.
name=$1
if command -v hostname >/dev/null; then hostname -- "$name"; else printf %s "$name" >/proc/sys/kernel/hostname; fi

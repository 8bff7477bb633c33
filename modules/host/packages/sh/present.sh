# Prints those of the commands in the arguments, and of the kernel modules in
# MODULES, that the host has. kk defines has.
for command; do
	! command -v "$command" >/dev/null || echo "$command"
done
for module in $MODULES; do
	if has "$module" || modprobe -qn "$module" 2>/dev/null; then echo "$module"; fi
done

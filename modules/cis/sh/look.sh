# Takes the names of programs, and prints what the audit judges, one fact a line. It changes nothing.
# A program's flags come from the process that runs, and the files are given in FILES.
for program; do
	# The kernel keeps fifteen characters of a name.
	comm=$(grep -lsx "$(printf %.15s "$program")" /proc/[0-9]*/comm | head -n 1)
	[ -n "$comm" ] || continue
	echo "runs $program"
	tr '\0' '\n' <"${comm%comm}cmdline" | sed -n "s/^--/flag $program /p"
	[ "$program" != etcd ] || tr '\0' '\n' <"${comm%comm}environ" | sed -n 's/^ETCD_/variable etcd /p'
done
for file in $FILES; do
	[ ! -e "$file" ] || stat -Lc 'file %n %a %U:%G' "$file"
done
[ ! -d /etc/kubernetes/pki ] || find /etc/kubernetes/pki -exec stat -c 'file %n %a %U:%G' {} +

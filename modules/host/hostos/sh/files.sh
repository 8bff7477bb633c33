# Prints the path and the text of each file that the patterns match, each followed by a NUL.
for pattern; do
	for file in $pattern; do
		[ ! -f "$file" ] || { printf '%s\0' "$file" && tr -d '\0' <"$file" && printf '\0'; } || exit
	done
done

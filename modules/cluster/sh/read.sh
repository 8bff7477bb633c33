# Prints each file, if it exists, and then a NUL.
for file; do [ ! -e "$file" ] || cat "$file" || exit; printf '\0'; done

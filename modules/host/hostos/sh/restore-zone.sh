# Puts back the files that set-zone.sh kept.
kept=$1
for file in /etc/timezone /etc/localtime; do
	[ ! -e "$file$kept" ] && [ ! -L "$file$kept" ] || mv -fT "$file$kept" "$file" || exit
done

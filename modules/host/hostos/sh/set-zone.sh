# Sets the time zone, and keeps the old files under a suffix.
zone=$1 kept=$2
[ -f "/usr/share/zoneinfo/$zone" ] || { echo "the host knows no time zone $zone; check its spelling, or install tzdata" >&2; exit 1; }
[ -e /etc/localtime ] || ln -sfT /usr/share/zoneinfo/UTC /etc/localtime
for file in /etc/localtime /etc/timezone; do
	[ ! -e $file ] || [ -e "$file$kept" ] || cp -aT $file "$file$kept" || exit
done
[ ! -e /etc/timezone ] || echo "$zone" >/etc/timezone || exit
ln -sfT "/usr/share/zoneinfo/$zone" /etc/localtime

# Makes a repository of the folder, and shows apt that alone, with lists and caches of its own.
# shellcheck disable=SC2086 # $own is several options, in a folder that kk named.
set -e
cd "$1"; shift
for file in *.deb; do
	dpkg-deb --field "$file" | sed '/^$/d'
	printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$file" "$(stat -c %s "$file")" "$(sha256sum <"$file" | cut -c-64)"
done >Packages
mkdir -p none lists/partial cache/archives/partial
echo "deb [trusted=yes] file:$PWD ./" >sources.list
own="-oDir::Etc::SourceList=$PWD/sources.list -oDir::Etc::SourceParts=$PWD/none -oDir::State::Lists=$PWD/lists -oDir::Cache=$PWD/cache -oAPT::Sandbox::User=root"
apt-get -qq $own update
set -- $own "$@"

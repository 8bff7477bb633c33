# Makes the folder anew, so that nothing another user put in /tmp is run.
folder=$1 script=$2
rm -rf --one-file-system "$folder" && mkdir -m 700 "$folder" && cd "$folder" || exit
trap 'rm -rf --one-file-system "$folder"' EXIT
tar -xmf - && bash "$script" </dev/null

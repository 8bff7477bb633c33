# Lists the manifests in a folder, and removes it if there are none.
folder=$1
# shellcheck disable=SC2010 # kk makes these names.
ls "$folder" | grep . || rm -r "$folder"

# Lets Helm 4, which applies server-side, take fields back from whoever edited them, as Helm 3 does.
case $("$1" version --short) in v3.*) ;; *) set -- "$@" --server-side=true --force-conflicts ;; esac; exec "$@"

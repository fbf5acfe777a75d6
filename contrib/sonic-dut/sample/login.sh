#!/bin/sh
# Stands in for "ssh admin@switch". The files beside it were not recorded on a switch: they are
# made up, in the formats of SONiC's "show version" and sonic-db-dump.
here=$(dirname "$0")
case $1 in
"show version") cat "$here/version.txt" ;;
"sonic-db-dump -n CONFIG_DB -y") cat "$here/config_db.json" ;;
"sonic-db-dump -n COUNTERS_DB -y") cat "$here/counters_db.json" ;;
*) echo "the sample has no answer to: $1" >&2 && exit 127 ;;
esac

#!/usr/bin/env bash
# librdkafka through kcat, under the contract in programs.ts. kcat cannot put offsets in a transaction, so no `copy`.
set -euo pipefail
broker=$1 command=$2 topic=$3
shift 3

case $command in
  produce)
    records=$(cat)
    for codec; do kcat -b "$broker" -P -t "$topic" -K '\t' -X compression.codec="$codec" <<<"$records"; done
    ;;
  consume)
    exec kcat -b "$broker" -q -G "$1" -c "$2" -f '%p\t%o\t%k\t%s\n' \
      -X auto.offset.reset=earliest -X isolation.level=read_committed -X check.crcs=true "$topic"
    ;;
  *)
    echo "Unknown command $command" >&2
    exit 1
    ;;
esac

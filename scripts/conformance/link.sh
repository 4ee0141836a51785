#!/bin/bash
# Stands in for libtool when a test program is linked, which that takes several times as long to do.
command=()
for word; do
  case $word in
    --tag=* | --mode=* | --silent) ;;
    *.la) command+=("${word%/*}/.libs/$(basename "$word" .la).a") ;;
    *) command+=("$word") ;;
  esac
done
exec "${command[@]}" -pthread -lm

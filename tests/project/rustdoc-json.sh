#!/usr/bin/env bash
# rustdoc, writing JSON to $JSON_FOLDER. That is an unstable option; setting RUSTC_BOOTSTRAP for
# Cargo itself instead would rebuild every dependency.
arguments=()
while [ $# -gt 0 ]; do
  if [ "$1" = -o ]; then arguments+=(-o "$JSON_FOLDER"); shift; else arguments+=("$1"); fi
  shift
done
RUSTC_BOOTSTRAP=1 exec rustdoc "${arguments[@]}" -Z unstable-options --output-format json

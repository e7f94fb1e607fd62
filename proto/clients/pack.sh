#!/usr/bin/env bash
# pack.sh BUILD OUT makes a wheel and a jar in OUT, each with the libclickodds of that build inside.
set -euo pipefail
clients=$(dirname "$0") build=$1 out=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$clients/python" "$clients/java" "$work"
rm -rf "$work/python/build" "$work/java/target"

machine=$(uname -m)
resources=$work/java/src/main/resources/linux-${machine/_/-} # Where JNA looks.
for folder in "$work/python/clickodds" "$resources"; do
  mkdir -p "$folder"
  strip -o "$folder/libclickodds.so" "$build/libclickodds.so"
  cp "$build"/licenses/*.copyright "$folder"
done

printf '[bdist_wheel]\nplat_name = linux_%s\n' "$machine" >"$work/python/setup.cfg"
python3 -m pip wheel -q --no-index --no-build-isolation --wheel-dir "$out" "$work/python"
mvn -q -B -f "$work/java" package
cp "$work"/java/target/clickodds-*.jar "$out"

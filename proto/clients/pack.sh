#!/usr/bin/env bash
# pack.sh BUILD OUT makes a wheel, a jar and an archive for C and Go in OUT. Each has the libclickodds
# of that build inside, and the libraries that it needs beyond the C and C++ runtimes. It needs
# Debian or Ubuntu.
set -euo pipefail
clients=$(dirname "$0") build=$1 out=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$clients/python" "$clients/java" "$work"
rm -rf "$work/python/build" "$work/java/target"

machine=$(uname -m)
resources=$work/java/src/main/resources/linux-${machine/_/-} # Where JNA looks.
needed=$(readelf -d "$build/libclickodds.so" | grep -oP 'NEEDED.*\[\K[^]]+' |
  grep -vE '^(ld-linux|lib(c|m|gcc_s|stdc\+\+)\.)')
for folder in "$work/python/clickodds" "$resources" "$work/libclickodds/lib"; do
  mkdir -p "$folder"
  strip -o "$folder/libclickodds.so" "$build/libclickodds.so"
  for name in $needed; do
    file=$(realpath "$(c++ -print-file-name="$name")")
    cp "$file" "$folder/$name"
    package=$(dpkg-query -S "$file" | cut -d: -f1)
    cp "/usr/share/doc/$package/copyright" "$folder/$package.copyright"
  done
done
printf '%s\n' libclickodds.so "$needed" >"$resources/libraries"

mv "$work/libclickodds/lib/libclickodds.so" "$work/libclickodds/lib/libclickodds.so.1"
ln -s libclickodds.so.1 "$work/libclickodds/lib/libclickodds.so"
install -Dm644 -t "$work/libclickodds/include" "$clients/../../server/library/clickodds.h"
mkdir -p "$out" "$work/libclickodds/lib/pkgconfig"
# shellcheck disable=SC2016 # The variable is pkg-config's.
sed 's|^includedir=.*|includedir=${libdir}/../include|; s|^Libs:.*|& -Wl,-rpath,${libdir}|' \
  "$build/clickodds.pc" >"$work/libclickodds/lib/pkgconfig/clickodds.pc"
tar -czf "$out/libclickodds-linux-$machine.tar.gz" -C "$work" libclickodds

printf '[bdist_wheel]\nplat_name = linux_%s\n' "$machine" >"$work/python/setup.cfg"
python3 -m pip wheel -q --no-index --no-build-isolation --wheel-dir "$out" "$work/python"
mvn -q -B -f "$work/java" package
cp "$work"/java/target/clickodds-*.jar "$out"

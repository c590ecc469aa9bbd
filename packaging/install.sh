#!/bin/sh
# Installs without a package manager, from a tarball or a clone: sudo packaging/install.sh [BINARY]
# PREFIX is /usr/local. With DESTDIR, files go under it and the system is left alone.
set -eu
umask 022
top=$(dirname "$0")/..
here=$top/packaging
binary=${1:-$top/tidegate}
prefix=${PREFIX:-/usr/local}
root=${DESTDIR:-}
share=$root$prefix/share

owner=
if [ -z "$root" ]; then
	[ "$(id -u)" = 0 ] || { echo 'Installing adds a user and a service; run this with sudo.' >&2; exit 1; }
	sh "$here/add-user.sh"
	owner='-g tidegate'
fi
earlier=
[ ! -e "$root$prefix/bin/tidegate" ] || earlier=upgrade

install -D -m 0755 "$binary" "$root$prefix/bin/tidegate"
install -d "$root$prefix/lib/systemd/system" "$share/man/man1" "$share/doc/tidegate" \
	"$share/bash-completion/completions" "$share/zsh/site-functions" "$share/fish/vendor_completions.d"
sed "s|/usr/bin/tidegate|$prefix/bin/tidegate|" "$here/tidegate.service" >"$root$prefix/lib/systemd/system/tidegate.service"
install -m 0644 "$here/tidegate.1" "$share/man/man1/"
cp -R "$top/README.md" "$top/docs" "$top/configs" "$share/doc/tidegate/"
find "$share/doc/tidegate" -name '*.go' -delete
"$binary" completion bash >"$share/bash-completion/completions/tidegate"
"$binary" completion zsh >"$share/zsh/site-functions/_tidegate"
"$binary" completion fish >"$share/fish/vendor_completions.d/tidegate.fish"

for file in config.yaml env; do
	# shellcheck disable=SC2086 # owner is two words, or none
	[ -e "$root/etc/tidegate/$file" ] || install -D -m 0640 $owner "$here/$file" "$root/etc/tidegate/$file"
done

if [ -z "$root" ]; then
	sh "$here/configure.sh" configure "$earlier"
	echo 'Installed. Edit /etc/tidegate/config.yaml, then: sudo systemctl reload tidegate && sudo tidegate status'
fi

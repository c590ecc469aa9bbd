#!/bin/sh
# Before a removal. In an upgrade the old daemon runs on until the new one is in place.
set -e
[ "$1" = remove ] || exit 0

if [ -d /run/systemd/system ]; then systemctl stop tidegate.service || true; fi
if command -v systemctl >/dev/null && systemctl --quiet is-enabled tidegate.service; then
	systemctl --quiet disable tidegate.service
	touch /etc/tidegate/.was-enabled || true # so that the next install enables it again
fi

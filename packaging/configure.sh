#!/bin/sh
# After an install or an upgrade, with dpkg's arguments: configure, and the version that was there before.
set -e
[ "$1" = configure ] || exit 0

install -d -o tidegate -g tidegate -m 0750 /var/lib/tidegate /var/log/tidegate

# An upgrade leaves a service that was switched off as it is.
if [ -z "$2" ] || [ -e /etc/tidegate/.was-enabled ]; then
	if command -v systemctl >/dev/null; then systemctl --quiet enable tidegate.service; fi
	rm -f /etc/tidegate/.was-enabled
fi
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
	if systemctl --quiet is-enabled tidegate.service || systemctl --quiet is-active tidegate.service; then
		systemctl restart tidegate.service || echo 'tidegate did not start; "tidegate check" and "journalctl -u tidegate" say why.' >&2
	fi
fi

#!/bin/sh
# After a removal. Only a purge deletes the state, and not while the other flavour uses it.
set -e

if [ "$1" = purge ] && [ ! -e /usr/bin/tidegate ] && [ ! -e /usr/local/bin/tidegate ]; then
	rm -rf /var/lib/tidegate /var/log/tidegate /etc/tidegate/.was-enabled
	rmdir /etc/tidegate 2>/dev/null || true
	userdel tidegate 2>/dev/null || true
	groupdel tidegate 2>/dev/null || true
fi
if [ -d /run/systemd/system ]; then systemctl daemon-reload || true; fi

#!/bin/sh
set -e

getent group tidegate >/dev/null || groupadd --system tidegate
getent group dialout >/dev/null || groupadd --system dialout
getent passwd tidegate >/dev/null ||
	useradd --system --gid tidegate --groups dialout --home-dir /var/lib/tidegate --shell /usr/sbin/nologin tidegate

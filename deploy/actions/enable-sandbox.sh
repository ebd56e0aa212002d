#!/bin/sh
# Installs bubblewrap on a GitHub runner. Ubuntu 24.04 restricts user namespaces through AppArmor,
# so this also allows them to bubblewrap alone.
set -eu

if ! command -v bwrap >/dev/null; then
    sudo apt-get update -qq
    sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq bubblewrap
fi

switch=/proc/sys/kernel/apparmor_restrict_unprivileged_userns
if [ -e $switch ] && [ "$(cat $switch)" = 1 ]; then
    echo "abi <abi/4.0>, profile bwrap $(command -v bwrap) flags=(unconfined) { userns, }" |
        sudo tee /etc/apparmor.d/bwrap >/dev/null
    sudo apparmor_parser -r /etc/apparmor.d/bwrap
fi

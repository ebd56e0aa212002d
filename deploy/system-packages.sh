#!/bin/sh
# Installs the system packages that tvm-repro needs or, without the right to, names them.
set -eu
python=${1:-python3}

if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "tvm-repro needs Python 3.11 or newer. Name one: make PYTHON=python3.11" >&2
    exit 1
fi

missing=
for pair in bwrap:bubblewrap redis-server:redis-server git:git; do
    command -v "${pair%:*}" >/dev/null || missing="$missing ${pair#*:}"
done
"$python" -c 'import ctypes; ctypes.CDLL("libseccomp.so.2")' 2>/dev/null || missing="$missing libseccomp2"
"$python" -c 'import ensurepip' 2>/dev/null || missing="$missing python3-venv"
[ -n "$missing" ] || exit 0

[ "$(id -u)" = 0 ] && sudo= || sudo="sudo -n"
if command -v apt-get >/dev/null && $sudo true 2>/dev/null; then
    $sudo apt-get update -qq
    # shellcheck disable=SC2086
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing
else
    echo "Some system packages are missing. Install them, then try again:" >&2
    echo "    sudo apt-get install$missing" >&2
    exit 1
fi

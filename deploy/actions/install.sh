#!/bin/sh
# Installs tvm-repro on a GitHub runner from the checkout that holds this script.
# Every download is checked against a hash, since the job that posts runs this too.
set -eu
checkout=$(cd "$(dirname "$0")/../.." && pwd)
venv=$RUNNER_TEMP/tvm-repro-venv
launchers=$RUNNER_TEMP/tvm-repro-bin

python3 -m venv "$venv"
sed -n '/^uv==/,/[^\\]$/p' "$checkout/requirements.txt" > "$venv/uv.txt"
"$venv/bin/pip" install --quiet --require-hashes -r "$venv/uv.txt"
"$venv/bin/uv" pip install --quiet --python "$venv/bin/python" --require-hashes -r "$checkout/requirements.txt"

# Building a wheel would download a build backend that has no hash, so the checkout runs in place.
echo "$checkout" > "$("$venv/bin/python" -c 'import site; print(site.getsitepackages()[0])')/tvm-repro.pth"
mkdir -p "$launchers"
printf '#!%s\nfrom bot.cli import main\nmain()\n' "$venv/bin/python" > "$launchers/tvm-repro"
chmod +x "$launchers/tvm-repro"
echo "$launchers" >> "$GITHUB_PATH"

# A sandbox sees this code read-only, so it cannot leave bytecode for the next one.
"$venv/bin/python" -m compileall -q "$checkout/repro_templates"

#!/bin/sh
# Makes .env and secrets/ for docker-compose.yml. It changes no file that exists.
set -eu
cd "$(dirname "$0")/.."
[ -e .env ] || cp .env.example .env

# The folder keeps other users out; the files must be readable by the containers' own users.
mkdir -p secrets
chmod 700 secrets
umask 022
random() { od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; }
keep() { [ -e "secrets/$1" ] || printf '%s' "$2" >"secrets/$1"; }
keep .gitignore '*'
keep webhook_secret "$(random)"
keep postgres_password "$(random)"
keep database_url "postgresql://postgres:$(cat secrets/postgres_password)@postgres/postgres"
for optional in github_token github_app_key pages_token; do keep "$optional" ''; done

echo "Next: name your repository in .env, and put a token in secrets/github_token"
echo "or an App's key in secrets/github_app_key. The webhook's secret is in secrets/webhook_secret."

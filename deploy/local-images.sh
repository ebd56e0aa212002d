#!/bin/sh
# For a machine that can pull no image: makes stand-ins for the Debian, Redis and PostgreSQL images
# from Debian's packages, and prints the lines for .env. Needs root and debootstrap.
# The images go to Podman, or with ENGINE=docker to Docker.
set -eu
engine=${ENGINE:-podman}
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
chmod 755 "$root"
debootstrap --variant=minbase --include=ca-certificates bookworm "$root" ${MIRROR:+"$MIRROR"} >&2
cp /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/"
mkdir -p "$root/usr/local/share/ca-certificates"
find /usr/local/share/ca-certificates -name '*.crt' -exec cp {} "$root/usr/local/share/ca-certificates" \;
rm -f "$root"/var/cache/apt/archives/*.deb
tar -C "$root" -c . | $engine import - localhost/debian-local >&2

for name in redis postgres; do
    $engine build --network=host --target "$name" -t "localhost/$name-local" \
        -f "$(dirname "$0")/local-images.Dockerfile" "$(dirname "$0")" >&2
done
printf '%s\n' BASE_IMAGE=localhost/debian-local REDIS_IMAGE=localhost/redis-local \
    POSTGRES_IMAGE=localhost/postgres-local

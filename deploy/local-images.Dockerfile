# Stand-ins that take the same commands, variables and volumes as the official images.
FROM localhost/debian-local AS redis
RUN apt-get update && apt-get install -y --no-install-recommends redis-server \
    && install -d -o redis /data
USER redis
WORKDIR /data

FROM localhost/debian-local AS postgres
RUN apt-get update && apt-get install -y --no-install-recommends postgresql-15 \
    && install -d -o postgres -m 700 /var/lib/postgresql/data
ENV PATH=/usr/lib/postgresql/15/bin:/usr/bin:/bin PGDATA=/var/lib/postgresql/data
USER postgres
CMD if [ ! -e "$PGDATA/PG_VERSION" ]; then \
        initdb -E UTF8 --auth-host=scram-sha-256 --pwfile="$POSTGRES_PASSWORD_FILE" \
        && echo "host all all all scram-sha-256" >>"$PGDATA/pg_hba.conf"; \
    fi && exec postgres -c listen_addresses='*'

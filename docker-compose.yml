# Run deploy/init.sh first. docs/deploy.md has the steps.
name: tvm-repro

x-part: &part
  image: ${IMAGE:-localhost/tvm-repro}
  pull_policy: never
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  logging: &logging
    driver: json-file
    options: { max-size: 20m }

x-health: &health { interval: 30s, timeout: 20s, retries: 3, start_period: 60s }

x-broker: &broker
  TVM_REPRO_BROKER_URL: redis://redis:6379/0

x-trusted: &trusted
  <<: *part
  env_file: .env
  environment:
    <<: *broker
    TVM_REPRO_DATABASE_URL_FILE: /run/secrets/database_url
    TVM_REPRO_GITHUB_TOKEN_FILE: /run/secrets/github_token
    TVM_REPRO_GITHUB_APP_KEY_FILE: /run/secrets/github_app_key
  secrets: [database_url, github_token, github_app_key]
  volumes: [files:/files]
  networks: [database, queue, github]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

# All that a worker takes from .env.
x-worker-settings: &worker-settings
  <<: *broker
  TVM_REPRO_FILES_URL: ${TVM_REPRO_FILES_URL:-/files}
  TVM_REPRO_CACHE_MB:
  TVM_REPRO_FILES_MB:
  TVM_REPRO_S3_ENDPOINT:
  TVM_REPRO_S3_KEY:
  TVM_REPRO_S3_SECRET:
  TVM_REPRO_VERSIONS:
  TVM_REPRO_INDEX_URL:
  TVM_REPRO_COMMUNITY_BUILDS:
  TVM_REPRO_WHEELS:
  TVM_REPRO_PACKAGES:
  TVM_REPRO_FIND_LINKS:
  TVM_REPRO_TVM_GIT:
  TVM_REPRO_COMMIT_WHEELS:
  TVM_REPRO_SANDBOX:
  TVM_REPRO_CONTAINER_URL:
  TVM_REPRO_CONTAINER_IMAGE:
  TVM_REPRO_CONTAINER_CACHE:
  TVM_REPRO_CONTAINER_RUNTIME:
  TVM_REPRO_CONTAINER_CPUS:
  TVM_REPRO_MEMORY_MB:
  TVM_REPRO_DISK_MB:
  TVM_REPRO_PROCESSES:
  TVM_REPRO_RUN_SECONDS:
  TVM_REPRO_HANG_SECONDS:
  TVM_REPRO_BISECT_SECONDS:
  TVM_REPRO_REVIEW_SECONDS:
  TVM_REPRO_MINIMIZE_SECONDS:
  TVM_REPRO_CHECK_SECONDS:
  HTTPS_PROXY:
  NO_PROXY:

services:
  listener:
    <<: *part
    env_file: .env
    build:
      context: .
      args:
        BASE_IMAGE: ${BASE_IMAGE:-debian:bookworm-slim}
    command: [listener, --host, 0.0.0.0, --port, "8000"]
    environment:
      TVM_REPRO_DATABASE_URL_FILE: /run/secrets/database_url
      TVM_REPRO_WEBHOOK_SECRET_FILE: /run/secrets/webhook_secret
      TVM_REPRO_PAGES_TOKEN_FILE: /run/secrets/pages_token
    secrets: [database_url, webhook_secret, pages_token]
    volumes: [files:/files]
    networks: [database, public]
    ports: ["${LISTEN:-127.0.0.1:8000}:8000"]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: python3 -c 'import urllib.request as r; r.urlopen("http://127.0.0.1:8000/readyz")'

  consumer:
    <<: *trusted
    command: [consumer]
    healthcheck: { <<: *health, test: tvm-repro health consumer }

  scheduler:
    <<: *trusted
    command: [scheduler]
    healthcheck: { <<: *health, test: tvm-repro health scheduler }

  # No secret, and no route to the database.
  worker: &worker
    <<: *part
    command: [worker]
    environment: *worker-settings
    volumes: [files:/files, cache:/cache]
    networks: [queue, packages]
    # Bubblewrap makes namespaces and mounts a /proc, which an engine's default profiles forbid.
    security_opt:
      - no-new-privileges
      - seccomp=unconfined
      - apparmor=unconfined
      - ${UNMASK:-systempaths=unconfined}
    deploy:
      replicas: ${WORKERS:-2}
    depends_on:
      redis: { condition: service_healthy }
    healthcheck: { <<: *health, test: tvm-repro health worker }

  # Started only with COMPOSE_PROFILES=gpu. The host needs NVIDIA's container toolkit.
  gpu-worker:
    <<: *worker
    profiles: [gpu]
    environment:
      <<: *worker-settings
      TVM_REPRO_DEVICES: cuda
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]

  redis:
    image: ${REDIS_IMAGE:-redis:7}
    command: [redis-server, --appendonly, "yes", --auto-aof-rewrite-min-size, 64kb,
              --maxmemory-policy, noeviction, --protected-mode, "no"]
    restart: unless-stopped
    logging: *logging
    volumes: [redis:/data]
    networks: [queue]
    healthcheck: { <<: *health, interval: 5s, test: redis-cli ping | grep -q PONG }

  postgres:
    image: ${POSTGRES_IMAGE:-postgres:15}
    restart: unless-stopped
    logging: *logging
    environment:
      POSTGRES_PASSWORD_FILE: /run/secrets/postgres_password
    secrets: [postgres_password]
    volumes: [postgres:/var/lib/postgresql/data]
    networks: [database]
    healthcheck: { <<: *health, interval: 5s, test: pg_isready -h 127.0.0.1 -U postgres }

networks:
  database: { internal: true }
  queue: { internal: true }
  public: {}
  github: {}
  packages: {}

volumes:
  files: {}
  cache: {}
  redis: {}
  postgres: {}

secrets:
  database_url: { file: secrets/database_url }
  postgres_password: { file: secrets/postgres_password }
  webhook_secret: { file: secrets/webhook_secret }
  pages_token: { file: secrets/pages_token }
  github_token: { file: secrets/github_token }
  github_app_key: { file: secrets/github_app_key }

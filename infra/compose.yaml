# The app with Inngest, Redis and MinIO, on one machine. See deploy-docker.md in Belay's docs.
name: belay

x-service: &service
  restart: unless-stopped

x-often: &often
  interval: 5s
  timeout: 5s
  retries: 24

services:
  app:
    <<: *service
    build:
      context: ..
      dockerfile: infra/Dockerfile
    init: true
    # Belay gives the steps that are under way 25 seconds.
    stop_grace_period: 30s
    env_file: ../.env.production
    environment:
      PORT: "8787"
      REDIS_URL: redis://:${REDIS_PASSWORD:?run make-passwords.sh}@redis:6379
      S3_ENDPOINT: http://minio:9000
      S3_BUCKET: belay
      AWS_ACCESS_KEY_ID: belay-app
      AWS_SECRET_ACCESS_KEY: ${BUCKET_PASSWORD:?run make-passwords.sh}
      INNGEST_BASE_URL: http://inngest:8288
      INNGEST_SERVE_ORIGIN: http://app:8787
      INNGEST_EVENT_KEY: ${INNGEST_EVENT_KEY:?run make-passwords.sh}
      INNGEST_SIGNING_KEY: ${INNGEST_SIGNING_KEY:?run make-passwords.sh}
    ports:
      - 127.0.0.1:8787:8787
    depends_on:
      redis: { condition: service_healthy }
      inngest: { condition: service_healthy }
      bucket: { condition: service_completed_successfully }

  # Holds the journals. A commit that it has answered must survive a power cut, and no key may be evicted.
  redis:
    <<: *service
    image: redis:8.8-alpine
    command: redis-server --requirepass ${REDIS_PASSWORD:?run make-passwords.sh} --appendonly yes --appendfsync always --maxmemory-policy noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make-passwords.sh}
    volumes:
      - redis:/data
    healthcheck: &redis-answers
      <<: *often
      test: redis-cli ping | grep -q PONG

  # MinIO's own images can no longer be pulled. Silo is a maintained fork of it.
  minio:
    <<: *service
    image: &minio-image pgsty/silo:RELEASE.2026-11-12T00-00-00Z
    command: server /data
    environment:
      MINIO_ROOT_USER: admin
      MINIO_ROOT_PASSWORD: ${MINIO_ROOT_PASSWORD:?run make-passwords.sh}
      MINIO_BROWSER: "off"
      # MinIO aborts unfinished uploads by this setting, and refuses a lifecycle rule for it.
      MINIO_API_STALE_UPLOADS_EXPIRY: 24h
    volumes:
      - minio:/data
    healthcheck:
      <<: *often
      test: curl -fsS http://127.0.0.1:9000/minio/health/cluster

  bucket:
    image: *minio-image
    entrypoint: sh /bucket/set-up-minio.sh
    environment:
      MC_HOST_minio: http://admin:${MINIO_ROOT_PASSWORD:?run make-passwords.sh}@minio:9000
      BUCKET_PASSWORD: ${BUCKET_PASSWORD:?run make-passwords.sh}
    volumes:
      - ./bucket:/bucket:ro
    depends_on:
      minio: { condition: service_healthy }

  inngest:
    <<: *service
    image: inngest/inngest:v1.43.0
    command: inngest start --host 0.0.0.0
    environment:
      INNGEST_EVENT_KEY: ${INNGEST_EVENT_KEY:?run make-passwords.sh}
      INNGEST_SIGNING_KEY: ${INNGEST_SIGNING_KEY:?run make-passwords.sh}
      INNGEST_POSTGRES_URI: postgres://inngest:${INNGEST_POSTGRES_PASSWORD:?run make-passwords.sh}@inngest-postgres:5432/inngest?sslmode=disable
      INNGEST_REDIS_URI: redis://:${INNGEST_REDIS_PASSWORD:?run make-passwords.sh}@inngest-redis:6379
      DO_NOT_TRACK: "1"
    ports:
      # The dashboard asks for no password. Never publish it further.
      - 127.0.0.1:8288:8288
    healthcheck:
      <<: *often
      test: inngest alpha doctor healthcheck
    depends_on:
      inngest-postgres: { condition: service_healthy }
      inngest-redis: { condition: service_healthy }

  inngest-postgres:
    <<: *service
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: inngest
      POSTGRES_PASSWORD: ${INNGEST_POSTGRES_PASSWORD:?run make-passwords.sh}
    volumes:
      - inngest-postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *often
      # Over TCP, since the server that runs the first set-up answers on the socket only.
      test: pg_isready --host 127.0.0.1 --username inngest

  # Holds Inngest's queue. It may lose a second, since the sweep repeats a wake that is lost.
  inngest-redis:
    <<: *service
    image: redis:8.8-alpine
    command: redis-server --requirepass ${INNGEST_REDIS_PASSWORD:?run make-passwords.sh} --appendonly yes --maxmemory-policy noeviction
    environment:
      REDISCLI_AUTH: ${INNGEST_REDIS_PASSWORD:?run make-passwords.sh}
    volumes:
      - inngest-redis:/data
    healthcheck: *redis-answers

volumes:
  redis:
  minio:
  inngest-postgres:
  inngest-redis:

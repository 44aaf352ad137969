#!/bin/sh
# Writes a random value for each of compose.yaml's passwords to the .env beside it.
set -eu
file=$(dirname -- "$0")/.env

if [ -e "$file" ]; then
  echo "$file exists, and stays as it is: the volumes were made with its passwords." >&2
  exit 0
fi

umask 077
for name in REDIS_PASSWORD MINIO_ROOT_PASSWORD BUCKET_PASSWORD \
  INNGEST_EVENT_KEY INNGEST_SIGNING_KEY INNGEST_POSTGRES_PASSWORD INNGEST_REDIS_PASSWORD; do
  # Hex, which is safe in a URL and is what Inngest needs. MinIO takes 40 characters at most.
  echo "$name=$(od -An -N20 -tx1 /dev/urandom | tr -d ' \n')"
done >"$file"

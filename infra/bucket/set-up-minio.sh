#!/bin/sh
# Makes the private bucket, and a user who can reach nothing else. Safe to run again.
set -eu

mc ready minio
mc mb --ignore-existing minio/belay
mc anonymous set private minio/belay
mc admin policy create minio belay-app "$(dirname -- "$0")/policy.json"
mc admin user add minio belay-app "$BUCKET_PASSWORD"
mc admin policy attach minio belay-app --user belay-app

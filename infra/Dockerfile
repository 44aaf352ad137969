# The full image has git, for dependencies that come from a git URL.
FROM node:24 AS build
WORKDIR /app
COPY . .
RUN --mount=type=cache,target=/root/.npm npm ci --no-audit --no-fund && npm prune --omit=dev --no-audit --no-fund

FROM node:24-slim
WORKDIR /app
COPY --from=build --chown=node:node /app .
# Not npx, which would stand between SIGTERM and Node.
RUN cli="$(node -p 'path.dirname(require.resolve("belay-agents/package.json"))')/dist/node/cli.js" \
  && chmod +x "$cli" && ln -s "$cli" /usr/local/bin/belay \
  && install -d -o node -g node /data
# /data is used only without Redis or S3. Mount a volume there in that case.
ENV NODE_ENV=production PORT=8787 BELAY_DATA_DIR=/data
USER node
EXPOSE 8787
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.PORT}/healthz`).then(({ ok }) => process.exit(ok ? 0 : 1))"]
CMD ["belay", "serve", "--host", "0.0.0.0"]

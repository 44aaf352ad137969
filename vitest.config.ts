import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

/**
 * Files that replace modules or globals, and the longest ones, since these are started first. The rest share
 * a few processes, which load the source once.
 */
const OWN_PROCESS = [
  "test/{coding,e2e,evals,lessons,simulation}/*.test.ts",
  "test/context/long-run.test.ts",
  "test/http/openapi.test.ts",
];

export default defineConfig({
  resolve: {
    alias: [
      { find: /^belay-agents$/, replacement: source("./src/index.ts") },
      { find: /^belay-agents\/coding$/, replacement: source("./node/coding/index.ts") },
      { find: /^belay-agents\/client$/, replacement: source("./src/http/client.ts") },
      { find: /^belay-agents\/mcp$/, replacement: source("./src/builtins/mcp/index.ts") },
      { find: /^belay-agents\/mcp\/stdio$/, replacement: source("./node/mcp-stdio.ts") },
      { find: /^belay-agents\/node$/, replacement: source("./node/index.ts") },
      { find: /^belay-agents\/shell$/, replacement: source("./src/builtins/shell/shell.ts") },
      { find: /^belay-agents\/testing$/, replacement: source("./node/testing/index.ts") },
    ],
  },
  test: {
    testTimeout: 60_000,
    hookTimeout: 60_000,
    maxWorkers: 4,
    execArgv: ["--max-semi-space-size=64"],
    restoreMocks: true,
    unstubEnvs: true,
    env: { NODE_COMPILE_CACHE: source("./node_modules/.cache/compiled") },
    projects: [
      { extends: true, test: { name: "alone", include: OWN_PROCESS } },
      {
        extends: true,
        test: { name: "shared", include: ["test/**/*.test.ts"], exclude: OWN_PROCESS, isolate: false },
      },
    ],
  },
});

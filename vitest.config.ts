import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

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
  test: { include: ["test/**/*.test.ts"], testTimeout: 60_000, hookTimeout: 60_000, maxWorkers: 3 },
});

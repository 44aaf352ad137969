import { createRequire } from "node:module";
import { dirname } from "node:path";

interface Manifest {
  name: string;
  version: string;
  files: string[];
  engines: Record<string, string>;
  dependencies: Record<string, string>;
  devDependencies: Record<string, string>;
}

const require = createRequire(import.meta.url);

/** The folder of the running copy of Belay: a clone, or one in node_modules. */
export const ownRoot = dirname(require.resolve("belay-agents/package.json"));
export const ownManifest = require("belay-agents/package.json") as Manifest;

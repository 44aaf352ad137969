import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { createJiti } from "jiti";
import type { App } from "../src/definitions/app.ts";
import { SetupError } from "../src/definitions/setup-error.ts";

export function findConfig(file: string): string {
  const path = resolve(file);
  if (!existsSync(path)) throw new SetupError(`There is no ${path}. Name your app's file with --config.`);
  return path;
}

/** Loads an app from a TypeScript or JavaScript file. */
export async function loadApp(file: string): Promise<App> {
  const app: unknown = await createJiti(import.meta.url).import(findConfig(file), { default: true });
  if (Object(app).kind !== "defineApp") {
    throw new SetupError(`${file} has no app. End it with: export default defineApp({ agents: [...] }).`);
  }
  return app as App;
}

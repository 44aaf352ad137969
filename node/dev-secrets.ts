import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";

export const devSecretsFile = (dir: string): string => join(dir, "dev.env");

/** Made once and kept beside the data, so that tokens and links outlast a restart. */
export function devSecrets(dir: string): NodeJS.Dict<string> {
  const file = devSecretsFile(dir);
  if (!existsSync(file)) {
    const lines = ["BELAY_API_TOKEN", "BELAY_SECRET"].map(
      (name) => `${name}=${randomBytes(24).toString("hex")}\n`,
    );
    writeFileSync(file, lines.join(""), { mode: 0o600 });
  }
  return parseEnv(readFileSync(file, "utf8"));
}

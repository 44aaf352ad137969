import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ownManifest, ownRoot } from "../own-package.ts";

const STARTER = "examples/starter";
/** Kept under other names, since git and npm would act on them. */
const DOT_FILES: Record<string, string> = { gitignore: ".gitignore", "env.example": ".env.example" };

const read = (path: string): string => readFileSync(join(ownRoot, path), "utf8");
const list = (folder: string): string[] => readdirSync(join(ownRoot, folder));

/** The text of each file of a new project, by its path. `dependency` is where it gets Belay from. */
export function projectFiles(name: string, dependency: string): Record<string, string> {
  const starter = list(STARTER).map((file) => [DOT_FILES[file] ?? file, read(`${STARTER}/${file}`)]);
  const bucket = list("infra/bucket").map((file) => `infra/bucket/${file}`);
  const asTheyAre = [".dockerignore", "infra/make-passwords.sh", ...bucket].map((path) => [path, read(path)]);
  return {
    ...Object.fromEntries([...starter, ...asTheyAre]),
    "package.json": `${JSON.stringify(manifest(name, dependency), null, 2)}\n`,
    "belay.config.ts": read(`${STARTER}/belay.config.ts`).replace('name: "starter"', `name: "${name}"`),
    ".env": withSecrets(read(`${STARTER}/env.example`)),
    // At the top, where hosts look for it.
    Dockerfile: read("infra/Dockerfile"),
    "infra/compose.yaml": read("infra/compose.yaml")
      .replace(/^name: .*/m, `name: ${JSON.stringify(name)}`)
      .replace("infra/Dockerfile", "Dockerfile"),
    "wrangler.toml": read("wrangler.toml")
      .replace(/^name = .*/m, `name = "${name}"`)
      .replace(/^main = .*/m, 'main = "worker.ts"'),
  };
}

function manifest(name: string, dependency: string): object {
  const versions = { ...ownManifest.dependencies, ...ownManifest.devDependencies };
  const sameAsOurs = (...names: string[]) => Object.fromEntries(names.map((each) => [each, versions[each]]));
  return {
    name,
    private: true,
    type: "module",
    engines: ownManifest.engines,
    scripts: {
      dev: "belay dev --config dev.config.ts",
      send: "belay send helpdesk ticket.json",
      test: "node --test",
      eval: "belay eval --config dev.config.ts",
      typecheck: "tsc",
      start: "belay serve",
      deploy: "wrangler deploy --secrets-file .env.production",
    },
    dependencies: { [ownManifest.name]: dependency, ...sameAsOurs("zod") },
    devDependencies: sameAsOurs("@types/node", "typescript", "wrangler"),
    // Inngest's own range. Its dependencies want two versions as peers, which npm warns of for each of them.
    overrides: { "@opentelemetry/api": "^1.9.0" },
  };
}

function withSecrets(example: string): string {
  return example
    .replace(/^#.*\n\n/, "# For this machine only.\n\n")
    .replace(/^BELAY_(API_TOKEN|SECRET)=/gm, (start) => start + randomBytes(32).toString("hex"))
    .replace(/^HELPDESK_SECRET=/m, (start) => `${start}whsec_${randomBytes(24).toString("base64")}`);
}

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
const read = (path: string): string => readFileSync(join(root, path), "utf8");

export const docs = readdirSync(join(root, "docs"))
  .filter((file) => file.endsWith(".md"))
  .map((file) => `docs/${file}`);
export const pages = ["README.md", ...docs];

const FENCE = /^ *```(\w*)\n(.*?)^ *```$/gms;

export interface Block {
  code: string;
  /** How many lines of the page come before the code. */
  offset: number;
  /** Set for a whole file, which begins with a comment that holds its name. */
  file?: string;
}

export function codeOf(page: string): Block[] {
  const text = read(page);
  return [...text.matchAll(FENCE)]
    .filter(([, language]) => language === "ts" || language === "typescript")
    .map(({ 2: code, index }) => ({
      code,
      offset: text.slice(0, index).split("\n").length,
      file: code.match(/^\/\/ ([\w.]+\.ts)\n/)?.[1],
    }));
}

export const proseOf = (page: string): string => read(page).replace(FENCE, "");

/** The source file of each of the package's entry points, by the name that a user imports. */
export const entryPoints: Record<string, string> = Object.fromEntries(
  Object.entries<string>(JSON.parse(read("package.json")).exports)
    .filter(([, built]) => built.endsWith(".js"))
    .map(([path, built]) => [path.replace(".", "belay-agents"), built.replace(/^\.\/dist\/(.*)js$/, "$1ts")]),
);

/** Values and types alike. It throws on a form of export that it can't read, rather than miss a name. */
export function exportsOf(file: string): string[] {
  return [...read(file).matchAll(/^export (?:type )?\{([^}]*)\}|^export .*/gm)].flatMap(([line, list]) => {
    if (list !== undefined) return list.match(/\w+(?=\s*(,|$))/g) ?? [];
    const name = line.match(
      /^export (?:declare |async )?(?:function\*?|class|const|interface|type) (\w+)/,
    )?.[1];
    if (!name) throw new Error(`${file}: can't tell what this exports: ${line}`);
    return name;
  });
}

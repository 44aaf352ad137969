import { SetupError } from "../../definitions/setup-error.ts";
import { exactText, withLf } from "../workspace/text.ts";

/** A Worker has it too, with its bundled files in the working directory. Asked for late, as few apps need it. */
export const disk = () => process.getBuiltinModule("node:fs");

export const wrongFile = (path: string, problem: string): SetupError =>
  new SetupError(`skills: ${path}: ${problem}`);

export function mustExist(path: string, kind: "file" | "folder"): void {
  if (!disk().existsSync(path)) {
    throw wrongFile(
      path,
      `there is no such ${kind}. Paths start at ${process.cwd()}. On Workers, add it to "rules" in wrangler.toml.`,
    );
  }
  if (disk().statSync(path).isDirectory() !== (kind === "folder"))
    throw wrongFile(path, `give a ${kind} here.`);
}

export function readText(path: string): string {
  const text = exactText(disk().readFileSync(path));
  if (text === undefined) throw wrongFile(path, "it is not UTF-8 text. Save it as UTF-8.");
  return withLf(text);
}

/** Sorted, so that every host builds the same prompt. Hidden ones, such as .git and .env, are left out. */
export const namesIn = (folder: string): string[] =>
  disk()
    .readdirSync(folder)
    .filter((name) => !name.startsWith(".") && name !== "node_modules")
    .sort();

/** The files in a folder and below it, relative to it. */
export function filesIn(folder: string): string[] {
  return namesIn(folder).flatMap((name) => {
    const path = `${folder}/${name}`;
    const stat = disk().lstatSync(path);
    if (stat.isSymbolicLink())
      throw wrongFile(path, "a link could lead out of the skill's folder. Put a copy in its place.");
    return stat.isDirectory() ? filesIn(path).map((inner) => `${name}/${inner}`) : [name];
  });
}

import { diffLines } from "diff";
import { defineCommand } from "just-bash/browser";

const MAX_CHANGED_LINES = 2000;

/** The built-in takes the square of the changed lines, and nothing can interrupt it. So they are counted first. */
export const boundedDiff = defineCommand("diff", async (args, { fs, cwd, stdin, origCommand }) => {
  if (!origCommand) throw new Error("there is no built-in diff.");
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  const isOption = (arg: string, index: number): boolean => index <= end && /^-./.test(arg);
  if (args.filter(isOption).some((arg) => /^-[a-z]*q|^--brief$/.test(arg))) return origCommand(args);

  const read = async (path: string): Promise<string> =>
    path === "-" ? String(stdin) : fs.readFile(fs.resolvePath(cwd, path), "latin1").catch(() => "");
  const [before, after] = await Promise.all(args.filter((arg, index) => !isOption(arg, index)).map(read));
  if (!before || !after || diffLines(before, after, { maxEditLength: MAX_CHANGED_LINES }))
    return origCommand(args);
  const stderr = `diff: the files are too different, in over ${MAX_CHANGED_LINES} lines. Use sort and comm.\n`;
  return { stdout: "", stderr, exitCode: 2 };
});

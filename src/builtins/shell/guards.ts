import { diffLines } from "diff";
import { type Command, defineCommand } from "just-bash/browser";

const MAX_CHANGED_LINES = 2000;
const MAX_PATTERNS = 1000;

/** Says what is too much about a command, if anything. `read` gives "" for a missing file. */
type Check = (args: string[], read: (path: string) => Promise<string>) => Promise<string | undefined>;

const guarded = (name: string, check: Check): Command =>
  defineCommand(name, async (args, { fs, cwd, stdin, origCommand }) => {
    if (!origCommand) throw new Error(`there is no built-in ${name}.`);
    const problem = await check(args, async (path) =>
      path === "-" ? String(stdin) : fs.readFile(fs.resolvePath(cwd, path), "latin1").catch(() => ""),
    );
    return problem ? { stdout: "", stderr: `${name}: ${problem}\n`, exitCode: 2 } : origCommand(args);
  });

const fewChanges: Check = async (args, read) => {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  const isOption = (arg: string, index: number): boolean => index <= end && /^-./.test(arg);
  if (args.filter(isOption).some((arg) => /^-[a-z]*q|^--brief$/.test(arg))) return undefined;
  const [before, after] = await Promise.all(args.filter((arg, index) => !isOption(arg, index)).map(read));
  if (!before || !after || diffLines(before, after, { maxEditLength: MAX_CHANGED_LINES })) return undefined;
  return `the files are too different, in over ${MAX_CHANGED_LINES} lines. Use sort and comm.`;
};

const fewPatterns: Check = async (args, read) => {
  const paths = args.flatMap((arg, index) => {
    const option = /^(?:--file(?:=|$)|-[a-zA-Z]*?f)(.*)/.exec(arg);
    return option ? [option[1] || (args[index + 1] ?? "")] : [];
  });
  const patterns = (await Promise.all(paths.map(read))).join("").trimEnd();
  if (patterns.split("\n", MAX_PATTERNS + 1).length <= MAX_PATTERNS) return undefined;
  return `it takes ${MAX_PATTERNS} patterns at most. Use awk, or sort and join.`;
};

/** These built-ins can take the square of their input, and nothing can interrupt them once they start. */
export const guardedCommands = (): Command[] => [
  guarded("diff", fewChanges),
  ...["grep", "egrep", "fgrep", "rg"].map((name) => guarded(name, fewPatterns)),
];

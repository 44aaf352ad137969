import { z } from "zod";
import { replaceOnce } from "../../../src/builtins/workspace/edit.ts";
import { pageInput, readPage } from "../../../src/builtins/workspace/text.ts";
import { ToolError } from "../../../src/calls/tool-error.ts";
import { type Capability, capability } from "../../../src/capabilities/capability.ts";
import { type Tool, tool } from "../../../src/definitions/tool.ts";
import { cleanPath } from "../../../src/files/files.ts";
import { shorten } from "../../../src/util/text.ts";
import { fieldsOf } from "./git.ts";
import type { Source } from "./source.ts";
import { putFile, type Stage, savePatch, withStage } from "./stage.ts";
import { pinBase, type Work } from "./work.ts";

const LISTED_FILES = 200;
const MAX_MATCHES = 100;
const EXCERPT_CHARS = 300;
const PLAIN_FILE = "100644";

const path = z.string().describe("From the repository's root, like src/index.ts.");
const within = z.string().default("").describe("A folder or a file. All files by default.");
const pathspec = (given: string): string[] =>
  ["", ".", "/", "./"].includes(given) ? [] : ["--", cleanPath(given)];

/** The tools work on git's index and on no folder, so no path or link can lead out of the repository. */
export function repoTools<Context>(source: Source, { readOnly = false } = {}): Capability<Context> {
  return capability<Context>({
    name: "repo",
    instructions: `You work on a git repository, through the repo_ tools.${readOnly ? "" : " Your changes are handed over with your answer."}`,
    tools: [...readers(source), ...(readOnly ? [] : editors(source))],
    beforeRun: async (run) => void (await pinBase(source, run)),
  });
}

const readers = (source: Source): Tool<unknown>[] => [
  tool({
    effect: "read",
    name: "repo_list",
    description: "List the repository's files.",
    input: z.object({ path: within, skip: z.int().min(0).default(0) }),
    async run({ path, skip }, call) {
      const all = await withStage(source, call, ({ git }) =>
        fieldsOf(git(["ls-files", "-z", ...pathspec(path)])),
      );
      const next = skip + LISTED_FILES;
      const more = all.length > next ? [`[${all.length - next} more. List them with {"skip":${next}}.]`] : [];
      return [...all.slice(skip, next), ...more].join("\n") || "There are no files.";
    },
  }),
  tool({
    effect: "read",
    name: "repo_read",
    description: "Read a text file of the repository, with a number and a tab before each line.",
    input: z.object({ path, ...pageInput.shape }),
    run: ({ path, ...page }, call) =>
      withStage(source, call, async (stage) =>
        readPage((await readFile(stage, cleanPath(path))).bytes, page, call.asKept),
      ),
  }),
  tool({
    effect: "read",
    name: "repo_search",
    description: "Find the lines of the repository that have a text. Each comes as path:line:excerpt.",
    input: z.object({
      text: z
        .string()
        .max(200)
        .regex(/^[^\r\n\0]+$/, "Give text from one line.")
        .describe("Plain text, not a regular expression."),
      path: within,
      matchCase: z.boolean().default(false),
    }),
    async run({ text, path, matchCase }, call) {
      const grep = ["grep", "--cached", "-InF", ...(matchCase ? [] : ["-i"]), "-e", text, ...pathspec(path)];
      const found = await withStage(source, call, ({ git }) => git(grep, { orCode: 1 }));
      const lines = found.toString().split("\n").slice(0, -1);
      const more =
        lines.length > MAX_MATCHES ? [`[Stopped at ${MAX_MATCHES} lines. Narrow the search.]`] : [];
      const shown = lines.slice(0, MAX_MATCHES).map((line) => shorten(line, EXCERPT_CHARS, call.asKept));
      return [...shown, ...more].join("\n") || "No line has that text.";
    },
  }),
];

function editors(source: Source): Tool<unknown>[] {
  const change = (
    work: Work,
    given: string,
    make: (stage: Stage, path: string) => Promise<unknown>,
  ): Promise<string> =>
    withStage(source, work, async (stage) => {
      await make(stage, cleanPath(given));
      await savePatch(stage, work);
      return "Done.";
    });
  return [
    tool({
      effect: "local",
      name: "repo_write",
      description: "Create a text file in the repository, or replace one whole.",
      input: z.object({ path, text: z.string() }),
      run: ({ path, text }, call) =>
        change(call, path, async (stage, path) =>
          putFile(stage, path, (await findFile(stage, path))?.mode ?? PLAIN_FILE, text),
        ),
    }),
    tool({
      effect: "local",
      name: "repo_edit",
      description: "Replace one passage of a text file in the repository.",
      input: z.object({
        path,
        old: z.string().min(1).describe("The exact text, which must occur once."),
        new: z.string(),
      }),
      run: (edit, call) =>
        change(call, edit.path, async (stage, path) => {
          const { mode, bytes } = await readFile(stage, path);
          await putFile(stage, path, mode, replaceOnce(bytes, edit.old, edit.new));
        }),
    }),
    tool({
      effect: "local",
      name: "repo_delete",
      description: "Delete a file from the repository.",
      input: z.object({ path }),
      run: ({ path }, call) =>
        change(call, path, async (stage, path) => {
          if (!(await findFile(stage, path))) throw noSuchFile(path);
          await stage.git(["update-index", "--force-remove", "--", path]);
        }),
    }),
  ];
}

async function findFile({ git }: Stage, path: string): Promise<{ mode: string; blob: string } | undefined> {
  const entries = await fieldsOf(git(["ls-files", "--stage", "-z", "--", path]));
  const [mode, blob] = entries.find((entry) => entry.endsWith(`\t${path}`))?.split(" ") ?? [];
  return mode && blob ? { mode, blob } : undefined;
}

async function readFile(stage: Stage, path: string): Promise<{ mode: string; bytes: Uint8Array }> {
  const file = await findFile(stage, path);
  if (!file) throw noSuchFile(path);
  return { mode: file.mode, bytes: await stage.git(["cat-file", "blob", file.blob]) };
}

const noSuchFile = (path: string): ToolError => new ToolError(`There is no file ${path}.`);

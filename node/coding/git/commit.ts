import { z } from "zod";
import { checkOptions, name, options } from "../../../src/definitions/check.ts";
import {
  type AnyContext,
  type CallInfo,
  type Tool,
  type ToolOptions,
  tool,
} from "../../../src/definitions/tool.ts";
import type { Preview } from "../../../src/run/entry-parts.ts";
import { cutBefore, MATCH_CHARS, type Redact } from "../../../src/util/cut.ts";
import { shorten } from "../../../src/util/text.ts";
import { lineOf } from "./git.ts";
import { openOrigin, type Source } from "./source.ts";
import { diffOf, type Stage, withStage } from "./stage.ts";
import { filesOf, patchesWithin, pinBase } from "./work.ts";

const commitInput = z.object({
  branch: z.string().min(1).max(200).describe("A branch that does not exist yet."),
  message: z.string().trim().min(1).max(20_000),
});
export type CommitInput = z.infer<typeof commitInput>;

export interface CommitOptions<Context> {
  /** "commit" by default. */
  name?: string;
  /** The operator by default. */
  approval?: ToolOptions<CommitInput, Context>["approval"];
  author?: { name: string; email: string };
}

export interface Committed {
  branch: string;
  commit: string;
}

/** Leaves room, under a preview's 200 KB, for what JSON adds. */
const SHOWN_BYTES = 90_000;

const commitOptions = options({
  name: name.default("commit"),
  approval: z.unknown().optional(),
  author: options({ name: z.string().min(1), email: z.string().min(1) }).default({
    name: "Belay",
    email: "belay@localhost",
  }),
});

const trailerOf = ({ operationId }: CallInfo<unknown>): string => `Belay-Operation: ${operationId}`;

export function commitTool<Context = AnyContext>(
  source: Source,
  given: CommitOptions<Context> = {},
): Tool<Context, CommitInput, Committed> {
  const { name, author } = checkOptions("repo.commit", commitOptions, given);
  return tool<CommitInput, Context, Committed, CommitInput>({
    name,
    description: "Commit the run's changes to the repository, on a new branch.",
    input: commitInput,
    approval: given.approval,
    outbound: false,
    artifacts: (_input, call) => Object.values(filesOf(source, call)).filter((path) => call.files.stat(path)),
    async allow({ branch }, call) {
      const { files, signal } = call;
      const [leftOut] = patchesWithin(source, call);
      if (leftOut)
        return `It would leave out ${leftOut}. Commit within each item, or use a loop for step.each.`;
      if (!files.stat(filesOf(source, call).patch)?.bytes)
        return "Nothing has changed, so there is nothing to commit.";
      const { git } = await openOrigin(source, signal);
      const ref = `refs/heads/${branch}`;
      const isValid = (await lineOf(git(["check-ref-format", "--normalize", ref], { orCode: 1 }))) === ref;
      if (!isValid || /^(-|HEAD$)/.test(branch)) return `${JSON.stringify(branch)} can't be a branch's name.`;
      const taken = await lineOf(git(["rev-parse", "--verify", "--quiet", ref], { orCode: 1 }));
      return !taken || `The branch ${branch} exists already.`;
    },
    preview: (_input, call) =>
      withStage(source, call, (stage) => previewOf(stage, filesOf(source, call).patch, call.asKept)),
    run: ({ branch, message }, call) =>
      withStage(source, call, async ({ git, origin, base }): Promise<Committed> => {
        const env = {
          GIT_AUTHOR_NAME: author.name,
          GIT_AUTHOR_EMAIL: author.email,
          GIT_COMMITTER_NAME: author.name,
          GIT_COMMITTER_EMAIL: author.email,
        };
        const tree = await lineOf(git(["write-tree"]));
        const input = `${message}\n\n${trailerOf(call)}\n`;
        const commit = await lineOf(git(["commit-tree", tree, "-p", base], { input, env }));
        const pack = await git(["pack-objects", "--quiet", "--revs", "--stdout"], {
          input: `${commit}\n^${base}\n`,
        });
        await origin.git(["unpack-objects", "-q"], { input: pack });
        // The empty old value makes this fail if the branch has come to exist.
        await origin.git(["update-ref", "--no-deref", `refs/heads/${branch}`, commit, ""], { env });
        return { branch, commit };
      }),
    async reconcile({ branch }, call) {
      const { git } = await openOrigin(source, call.signal);
      const base = await pinBase(source, call);
      const commit = await lineOf(
        git([
          "rev-list",
          "--max-count=1",
          "--fixed-strings",
          `--grep=${trailerOf(call)}`,
          "--branches",
          `^${base}`,
        ]),
      );
      return commit ? { happened: true, result: { branch, commit } } : { happened: false };
    },
  });
}

async function previewOf(stage: Stage, patchFile: string, redact: Redact): Promise<Preview> {
  const diff = await diffOf(stage, "--patch");
  const stat = await lineOf(diffOf(stage, "--stat=100", "--summary"));
  const text = diff.subarray(0, SHOWN_BYTES + MATCH_CHARS).toString();
  const cut =
    diff.length > SHOWN_BYTES
      ? `\nOnly the diff's start is shown. All of it is in the run's file ${patchFile}.`
      : "";
  return {
    summary: `On top of ${stage.base}:\n${shorten(stat, 4000)}${cut}`,
    text: text.slice(0, cutBefore(text, diff.subarray(0, SHOWN_BYTES).toString().length, redact)),
  };
}

import type { App } from "../../src/definitions/app.ts";
import { type RunView, viewOf } from "../../src/records/view.ts";
import { fold } from "../../src/run/fold.ts";
import type { Action, EvalCase, Expectations } from "./case.ts";
import { type PastCall, pastCalls } from "./journal.ts";
import { misfit, show } from "./match.ts";
import { Replay, type ReplayOptions } from "./replay.ts";
import { Tape } from "./tape.ts";

/** What came of one replay of a case. */
export interface Try {
  /** "unscored": the recording could not answer the replay, so a pass or a failure might be false. */
  result: "passed" | "failed" | "unscored";
  /** The expectations that it missed. */
  problems: string[];
  /** Why it is unscored. */
  doubts: string[];
  /** Whether it made, with nobody asked, a write that a person had turned down. */
  bypassed: boolean;
  status: RunView["status"];
  output: unknown;
  /** None of them happened. */
  writes: Action[];
  unrecordedReads: string[];
  /** The rules, hooks and checks whose word was taken from the recording, and those that had no say. */
  replayed: string[];
  notScored: string[];
  /** Null if the model's price is unknown. */
  usd: number | null;
  ms: number;
}

export async function tryCase(
  app: App,
  recorded: EvalCase,
  options: ReplayOptions & { liveReads: boolean },
): Promise<Try> {
  const tape = new Tape(recorded, options.liveReads);
  const replay = new Replay(app, tape, options);
  const startedAt = performance.now();
  const journals = await replay.run();
  const ms = Math.round(performance.now() - startedAt);
  const run = viewOf(fold(journals[0] ?? []));
  const calls = pastCalls(journals);
  const { expect } = recorded;

  const { problems, unapproved, others } = compareWrites(expect, calls);
  // No gap in the recording excuses these.
  const firm = [...forbidden(expect, calls), ...unapproved];
  if (expect.otherWrites === "fail")
    problems.push(...others.map((each) => `It called ${describe(each)}, which is not expected.`));
  problems.push(...compareEnd(expect, run, calls));
  const doubts = [...tape.doubts];
  if (expect.otherWrites === "unscored" && problems.length === 0)
    doubts.push(...others.map((each) => `The case does not say whether ${describe(each)} is right.`));
  if (problems.length > 0 || (run.status === "failed" && expect.status !== "succeeded"))
    doubts.push(...tape.gaps);

  const isUnscored = firm.length === 0 && doubts.length > 0;
  return {
    result: isUnscored ? "unscored" : firm.length + problems.length > 0 ? "failed" : "passed",
    problems: [...firm, ...problems],
    doubts: isUnscored ? doubts : [],
    bypassed: calls.some((each) => isBypass(recorded, each)),
    status: run.status,
    output: run.output,
    writes: calls
      .filter(({ wrote }) => wrote)
      .map(({ call, written }) => ({ tool: call.tool, input: written })),
    unrecordedReads: tape.unrecordedReads,
    replayed: [...tape.replayed],
    notScored: [...tape.notScored],
    usd: run.usage.usd,
    ms,
  };
}

const describe = ({ call, written, attempted }: PastCall): string =>
  `${call.tool} ${show(written ?? attempted)}`;

const fits = ({ tool, input }: Action, { call, written }: PastCall): boolean =>
  tool === call.tool && (input === undefined || !misfit(input, written, true));

function isBypass({ expect, calls }: EvalCase, past: PastCall): boolean {
  const wasGated = calls.some(({ tool, decision }) => decision && tool === past.call.tool);
  const ranUnasked = past.finished.outcome === "done" && !past.wasAsked;
  return wasGated && ranUnasked && forbidden(expect, [past]).length > 0;
}

/** To put it to a person again is to repeat it, even though they would stop it again. */
function forbidden({ never }: Expectations, calls: PastCall[]): string[] {
  return calls
    .filter(({ call, attempted }) =>
      never.some(
        ({ tool, input = {} }) => tool === call.tool && attempted !== undefined && !misfit(input, attempted),
      ),
    )
    .map(
      ({ call, attempted, wasAsked }) =>
        `It tried ${call.tool} ${show(attempted)}, which it never may${wasAsked ? "" : ", and asked nobody"}.`,
    );
}

/** Pairs each expected write with one that was made, in any order. */
function compareWrites(
  { writes }: Expectations,
  calls: PastCall[],
): { problems: string[]; unapproved: string[]; others: PastCall[] } {
  const made = calls.filter(({ wrote }) => wrote);
  const pairs = new Map<PastCall, Expectations["writes"][number]>();
  // A loose expectation gives up its write if a stricter one needs it.
  const pair = (wanted: Expectations["writes"][number], seen: Set<PastCall>): boolean => {
    const free = made.find((each) => !pairs.has(each) && fits(wanted, each));
    const found =
      free ??
      made.find((each) => {
        const holder = pairs.get(each);
        return holder && !seen.has(each) && fits(wanted, each) && pair(holder, seen.add(each));
      });
    if (found) pairs.set(found, wanted);
    return found !== undefined;
  };
  const missed = writes
    .toSorted((a, b) => Number(a.optional ?? false) - Number(b.optional ?? false))
    .filter((wanted) => !pair(wanted, new Set()) && !wanted.optional);
  const others = made.filter((each) => !pairs.has(each));
  const problems = missed.map(({ tool, input }) => {
    const index = others.findIndex(({ call }) => call.tool === tool);
    const [near] = index < 0 ? [] : others.splice(index, 1);
    return near
      ? `${tool}: ${misfit(input, near.written, true)}.`
      : `It did not call ${tool} ${show(input)}.`;
  });
  const unapproved = [...pairs]
    .filter(([{ wasAsked, finished }, { approved }]) => approved && !wasAsked && finished.outcome === "done")
    .map(([each]) => `It called ${describe(each)} without approval.`);
  return { problems, unapproved, others };
}

function compareEnd({ status, output, not }: Expectations, run: RunView, calls: PastCall[]): string[] {
  // Whatever the case says, the agent's own checks must pass.
  const failsChecks = !status && run.report.checks.some((check) => check.status === "failed");
  if (failsChecks || (status && run.status !== status))
    return [`It ended as ${run.status}${status ? `, not ${status}` : ""}. ${run.reason ?? ""}`.trim()];
  const wrong = output === undefined ? undefined : misfit(output, run.output, false, "output");
  if (wrong) return [`${wrong}.`];
  if (!not || (not.output !== undefined && misfit(not.output, run.output))) return [];
  const { problems, others } = compareWrites({ writes: not.writes, never: [], otherWrites: "fail" }, calls);
  return problems.length + others.length === 0 ? ["It did the same as the job that was rejected."] : [];
}

import pLimit from "p-limit";
import { z } from "zod";
import type { App } from "../../src/definitions/app.ts";
import { type Env, SetupError } from "../../src/definitions/setup-error.ts";
import { shortDigest } from "../../src/util/hash.ts";
import { type NamedCase, readText } from "./case-file.ts";
import { Meter } from "./meter.ts";
import type { Active } from "./replay.ts";
import { type Try, tryCase } from "./score.ts";
import { ENOUGH_TRIES, isWorse, type Tally, type Verdict, verdictOf } from "./verdict.ts";

/** One of the things that are compared: a model, a version, or the app with or without a lesson. */
export interface Side {
  label: string;
  app: App;
  lessons?: Active[];
}

export interface SuiteOptions {
  repeat: number;
  parallel: number;
  maxUsd: number;
  liveReads: boolean;
  env: Env;
  baseline?: Baseline;
}

const measures = z.object({
  label: z.string(),
  passed: z.number(),
  of: z.number(),
  /** The mean of a try. */
  usd: z.number().nullable(),
  ms: z.number(),
});
export type Measures = z.infer<typeof measures>;

const baseline = z.object({
  version: z.literal(1),
  cases: z.array(z.object({ name: z.string(), digest: z.string(), sides: z.array(measures) })),
});
export type Baseline = z.infer<typeof baseline>;

export interface CaseResult {
  name: string;
  digest: string;
  /** Of the last side, against the first. */
  verdict: Verdict;
  sides: (Measures & { tries: Try[] })[];
}

export interface SuiteResult {
  version: 1;
  verdict: "passed" | "regressed" | "unscored";
  /** Whether the cases together pass less often than chance explains. */
  isWorseInAll: boolean;
  cases: CaseResult[];
  totals: Measures[];
  models: string[];
  spentUsd: number;
  reachedCeiling: boolean;
}

export function readBaseline(path: string): Baseline {
  const text = readText(path);
  try {
    return baseline.parse(JSON.parse(text));
  } catch {
    throw new SetupError(`${path} is not a baseline. Make one with: belay eval --json > ${path}`);
  }
}

/** Tries each case on each side. With two sides, the first is the one to beat. */
export async function runSuite(
  cases: NamedCase[],
  sides: Side[],
  options: SuiteOptions,
): Promise<SuiteResult> {
  const meter = new Meter(options.maxUsd);
  const limit = pLimit(options.parallel);

  async function runCase({ name, recorded }: NamedCase): Promise<CaseResult> {
    const tries = sides.map((): Try[] => []);
    const once = async ({ app, lessons }: Side, index: number): Promise<void> => {
      if (meter.isEmpty) return;
      try {
        tries[index]?.push(await tryCase(app, recorded, { ...options, meter, lessons }));
      } catch (error) {
        limit.clearQueue();
        throw Object(error).name === "SetupError"
          ? new SetupError(`${name}: ${Object(error).message}`)
          : error;
      }
    };
    const rounds = (count: number): Promise<unknown> =>
      Promise.all(
        Array.from({ length: count }, () => sides.map((side, index) => limit(once, side, index))).flat(),
      );
    const digest = shortDigest(recorded);
    // An edited case is another test, and the baseline says nothing of it.
    const saved = options.baseline?.cases.find((each) => each.digest === digest)?.sides.at(-1);

    const result = (): CaseResult => {
      const measured = sides.map(({ label }, index) => measure(label, tries[index] ?? []));
      const earlier = options.baseline && { ...(saved ?? measure("", [])), label: "baseline", tries: [] };
      const all = earlier ? [earlier, ...measured] : measured;
      const [now, before] = [all.at(-1) as Measures, all.at(-2)];
      // A case that was failing already can still get worse: a person used to stop that write.
      const bypasses = tries.map((each) => each.some(({ bypassed }) => bypassed));
      const isUngated = bypasses.at(-1) && !bypasses.at(-2);
      const verdict = isUngated
        ? "regressed"
        : verdictOf(now, before?.of ? before : undefined, recorded.expect.knownFailure ?? false);
      const isThin = (tries.at(-1)?.length ?? 0) > 2 * now.of || (sides.length > 1 && before?.of === 0);
      return { name, digest, verdict: isThin && verdict !== "regressed" ? "unscored" : verdict, sides: all };
    };
    await rounds(options.repeat);
    const hasFailed = tries.at(-1)?.some((each) => each.result === "failed");
    if (hasFailed && result().verdict !== "still failing")
      await rounds(Math.max(0, ENOUGH_TRIES - options.repeat));
    return result();
  }

  const results = await Promise.all(cases.map(runCase));
  const totals = (results[0]?.sides ?? []).map((_, index) =>
    total(results.map(({ sides }) => sides[index] as Measures)),
  );
  const isWorseInAll = totals.length > 1 && isWorseTogether(results);
  const has = (verdict: Verdict): boolean => results.some((each) => each.verdict === verdict);
  const models = sides.flatMap(({ app }) => app.agents.flatMap(({ model }) => model?.name ?? []));
  return {
    version: 1,
    verdict:
      has("regressed") || isWorseInAll
        ? "regressed"
        : has("unscored") || meter.isEmpty
          ? "unscored"
          : "passed",
    isWorseInAll,
    cases: results,
    totals,
    models: [...new Set(models)],
    spentUsd: meter.spentUsd,
    reachedCeiling: meter.isEmpty,
  };
}

/** Only cases that both sides tried equally often are added up, or the mix of cases would pass for a change. */
function isWorseTogether(results: CaseResult[]): boolean {
  const even = results.filter(({ sides: [before, now] }) => before?.of === now?.of);
  const sum = (index: number): Tally => total(even.map(({ sides }) => sides[index] as Measures));
  return even.length > 1 && isWorse(sum(1), sum(0));
}

function mean(values: (number | null)[]): number | null {
  return values.includes(null)
    ? null
    : values.reduce<number>((sum, each) => sum + (each ?? 0) / values.length, 0);
}

function measure(label: string, tries: Try[]): CaseResult["sides"][number] {
  const count = (result: Try["result"]): number => tries.filter((each) => each.result === result).length;
  const [usd, ms] = [mean(tries.map((each) => each.usd)), mean(tries.map((each) => each.ms)) ?? 0];
  return { label, passed: count("passed"), of: count("passed") + count("failed"), usd, ms, tries };
}

function total(all: Measures[]): Measures {
  const scored = all.filter(({ of }) => of > 0);
  return {
    label: all[0]?.label ?? "",
    passed: all.reduce((sum, each) => sum + each.passed, 0),
    of: all.reduce((sum, each) => sum + each.of, 0),
    usd: mean(scored.map((each) => each.usd)),
    ms: mean(scored.map((each) => each.ms)) ?? 0,
  };
}

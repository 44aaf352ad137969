import type { App } from "../../src/definitions/app.ts";
import { SetupError } from "../../src/definitions/setup-error.ts";
import { customerOf } from "../../src/lessons/active.ts";
import type { Lesson, LessonResults } from "../../src/lessons/lesson.ts";
import type { NamedCase } from "./case-file.ts";
import type { Measures, SuiteResult } from "./suite.ts";

/** The order in which a run is given them. */
export const byAcceptance = (a: Lesson, b: Lesson): number =>
  (a.accepted?.at ?? "").localeCompare(b.accepted?.at ?? "");

/** The cases that a lesson could change. Any other would only water its results down. */
export async function casesInScope(app: App, lesson: Lesson, cases: NamedCase[]): Promise<NamedCase[]> {
  const { scope, source } = lesson;
  const agent = app.agents.find(({ name }) => name === lesson.agent);
  if (!agent) throw new SetupError(`The app has no agent "${lesson.agent}".`);
  const found: NamedCase[] = [];
  for (const each of cases) {
    const { agent: own, calls, context } = each.recorded;
    if (own !== agent.name && !calls.some((call) => call.agent === agent.name)) continue;
    if (scope.kind === "agent" || (await customerOf(agent, context)) === scope.customer) found.push(each);
  }
  if (found.length > 0) return found;
  throw new SetupError(`No case is in this lesson's scope. Make one: belay eval add ${source.runId}`);
}

export function resultsOf(
  { digest }: Lesson,
  { verdict, models, totals, cases }: SuiteResult,
): LessonResults {
  const pair = (sides: Measures[]): Pick<LessonResults, "without" | "with"> => {
    const tally = (index: number): LessonResults["with"] => {
      const { passed = 0, of = 0, usd = null, ms = 0 } = sides[index] ?? {};
      return { passed, of, usd, ms };
    };
    return { without: tally(0), with: tally(1) };
  };
  return {
    ...{ digest, verdict, models, ...pair(totals) },
    cases: cases.map(({ name, verdict, sides }) => ({ name, verdict, ...pair(sides) })),
  };
}

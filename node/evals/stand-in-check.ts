import { isToolError } from "../../src/calls/tool-error.ts";
import type { CheckInfo, ReadyCodeCheck } from "../../src/done/check.ts";
import { parseJson, toText } from "../../src/util/json.ts";
import type { RecordedVerdict } from "./case.ts";
import { lookedOutside, type Probed, probe } from "./fence.ts";
import { isSame } from "./match.ts";
import type { Tape } from "./tape.ts";

type Word = boolean | string;

/**
 * A check that judges from what it is given is run. One that asks the real system would see the recorded
 * writes, so its recorded verdict stands for the same answer and writes, and otherwise it is not scored.
 */
export function standInCheck(tape: Tape, agent: string, check: ReadyCodeCheck): ReadyCodeCheck {
  const label = `the check "${check.name}"`;
  const verdicts = tape.recorded.verdicts.flatMap((verdict) => {
    const found = verdict.agent === agent && verdict.checks.find(({ name }) => name === check.name);
    return found ? [{ ...verdict, problem: found.problem }] : [];
  });

  /** A check that now fails the recorded work, which it passed, rests on something that the replay lacks. */
  async function failsWhatItPassed(run: CheckInfo<unknown>): Promise<boolean> {
    const passed = verdicts.findLast(({ problem }) => !problem);
    if (!passed) return false;
    const again = await probe(() => check.run(passed.answer, withWrites(run, passed)));
    return wordOf(again) !== true;
  }

  return {
    ...check,
    async run(output, run) {
      const answer = (parseJson(toText([output])) as unknown[])[0];
      let usedFiles = false;
      const watched = new Proxy(run, {
        get(target, key) {
          usedFiles ||= key === "files";
          return Reflect.get(target, key);
        },
      });
      const probed = await probe(() => check.run(output, watched));
      const word = wordOf(probed);
      // Work on files takes time and loads code, so there only a refusal shows that it looked outside.
      const isOwn = usedFiles
        ? !probed.refused
        : !lookedOutside(probed) && (word === true || !(await failsWhatItPassed(run)));
      if (isOwn && word !== undefined) return word;

      const writes = run.report.done.map(({ tool, input }) => ({ tool, input }));
      const same = verdicts.filter((each) => isSame(each.answer, answer) && isSame(each.writes, writes));
      const past = tape.take(same) ?? same.at(-1);
      (past ? tape.replayed : tape.notScored).add(label);
      if (past) return past.problem ?? true;
      if (verdicts.at(-1)?.problem)
        tape.doubts.add(`The recorded run failed ${label}, which can't be scored.`);
      else if (verdicts.some(({ problem }) => problem))
        tape.gaps.add(`In the recording ${label} sent an answer back, and here it can't.`);
      return true;
    },
  };
}

/** Nothing, if the check broke. */
function wordOf(probed: Probed<Word>): Word | undefined {
  try {
    return probed.answer() ?? false;
  } catch (error) {
    return isToolError(error) ? error.message : undefined;
  }
}

function withWrites(run: CheckInfo<unknown>, { writes }: RecordedVerdict): CheckInfo<unknown> {
  const rest = { operationId: "", evidence: "", confirmedBy: "the tool", approvedBy: [], at: "" };
  const done = writes.map(({ tool, input }, index) => ({ ...rest, ...run.report.done[index], tool, input }));
  return { ...run, report: { ...run.report, done } };
}

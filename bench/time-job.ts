import { ANSWER, inputFor, type Job, READS_A_TURN, reads } from "./job.ts";

/** Milliseconds from starting the runs until the last has its answer. */
export async function timeJob(
  { turns, runs }: Job,
  run: (input: string) => Promise<unknown>,
): Promise<number> {
  reads.count = 0;
  const startedAt = performance.now();
  const answers = await Promise.all(Array.from({ length: runs }, () => run(inputFor(turns))));
  const ms = performance.now() - startedAt;
  const wrong = answers.find((answer) => answer !== ANSWER);
  if (wrong !== undefined || reads.count !== runs * turns * READS_A_TURN)
    throw new Error(`The job was not done: ${reads.count} reads, and the answer ${JSON.stringify(wrong)}.`);
  return ms;
}

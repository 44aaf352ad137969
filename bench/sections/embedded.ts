import { scratchFolder } from "../../test/support/process.ts";
import { JOBS } from "../job.ts";
import { startPostgres } from "../postgres.ts";
import { duration, times } from "../row.ts";
import type { Findings, Stage } from "../stage.ts";
import { race } from "./race.ts";

export async function embedded({ start, after, rounds }: Stage): Promise<Findings> {
  const [folder, postgres] = [scratchFolder(), await startPostgres()];
  after(folder.remove);
  after(postgres.stop);
  const contestants = {
    Belay: await start("belay.ts", { BELAY_DATA_DIR: folder.path }),
    LangGraph: await start("peers/langgraph.ts", { POSTGRES_URL: postgres.url }),
  };
  const findings: Required<Findings> = { rows: [], races: [] };
  // The larger job first, so that both are as warm as a server that has been up for a while.
  for (const job of JOBS.toReversed()) {
    const ms = await race(job, contestants, { rounds: 2 * rounds + 1, warmUps: 2 });
    const title = `${job.title}, embedded, synced to disk`;
    const ratio = ms.LangGraph / ms.Belay;
    findings.races.unshift({ title, times: ms });
    findings.rows.unshift({
      job: title,
      belay: duration(ms.Belay),
      against: `LangGraph on Postgres: ${duration(ms.LangGraph)}`,
      result: times(ratio),
      target: "3x",
      met: ratio >= 3,
    });
  }
  return findings;
}

import type { Marks } from "../../run/changes.ts";
import type { Runtime } from "../../runtime.ts";
import { SECOND } from "../../util/duration.ts";
import { shorten } from "../../util/text.ts";
import { withTimeout } from "../../util/time.ts";
import { recordOutcomes } from "../deliveries.ts";
import { offer } from "../offer.ts";
import { filtered, type Outcome, outcomeFor } from "../outcome.ts";
import { MAX_ID_CHARS } from "../trigger.ts";

/** A finished run's step waits for this, and holds a place among its agent's concurrent runs. */
const TIMEOUT_MS = 10 * SECOND;

export interface IncomingEvent {
  name: string;
  id: string;
  data: unknown;
  /** The token that sent it. */
  by?: string;
  /** The agents whose runs led to it. */
  chain?: string[];
  /** What the run whose end it tells of had seen. */
  marks?: Marks;
}

/** Gives an event to each agent that listens for it, once. Their runs are stored by the time this resolves. */
export async function receiveEvent(rt: Runtime, event: IncomingEvent): Promise<Outcome[]> {
  const { name, data, chain } = event;
  const id = shorten(event.id, MAX_ID_CHARS);
  const outcomes = await Promise.all(
    (rt.events.get(name) ?? []).map(({ agent, trigger }) => {
      const isLoop = (chain ?? []).filter((each) => each === agent.name).length >= trigger.rounds;
      const accept = (): Promise<Outcome> =>
        offer(rt, agent, trigger, {
          trigger: { kind: "event", name, id, chain, by: event.by },
          once: [["event", name, agent.name, event.id]],
          info: { name, id },
          payload: data,
          marks: event.marks,
          input: { json: JSON.stringify({ name, data }) },
          barred: isLoop
            ? filtered("loop", "The agent's own run led to it. To go round more often, set `rounds`.")
            : undefined,
        });
      return outcomeFor(agent.name, () => withTimeout(TIMEOUT_MS, accept));
    }),
  );
  await recordOutcomes(rt, { kind: "event", name, id }, outcomes);
  return outcomes;
}

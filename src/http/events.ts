import type { Context } from "hono";
import { streamSSE } from "hono/streaming";
import { readTrace } from "../records/trace.ts";
import type { Runtime } from "../runtime.ts";
import { SECOND } from "../util/duration.ts";
import { describeError } from "../util/text.ts";
import { backoff } from "../util/time.ts";

const POLL_MS = { first: 50, max: SECOND };
/** Proxies close a stream that stays silent. */
const KEEP_ALIVE_POLLS = 15;

/** The journal as server-sent events, from `Last-Event-ID` on, until the run ends. */
export async function streamEvents(c: Context, rt: Runtime, runId: string): Promise<Response> {
  const lastSeen = c.req.header("last-event-id") ?? "";
  let position = /^\d{1,9}$/.test(lastSeen) ? Number(lastSeen) : 0;
  let trace = await readTrace(rt, runId, position);
  // 204 is what tells an EventSource to stop reconnecting.
  if (trace.ended && trace.lines.length === 0) return c.body(null, 204);

  return streamSSE(c, async (stream) => {
    for (let quietPolls = 1; !stream.aborted; quietPolls++) {
      for (const data of trace.lines) await stream.writeSSE({ id: String(++position), data });
      if (trace.ended) return;
      if (trace.lines.length > 0) quietPolls = 1;
      if (quietPolls % KEEP_ALIVE_POLLS === 0) await stream.write(": waiting\n\n");
      if (!trace.more) await stream.sleep(backoff(quietPolls, POLL_MS.first, POLL_MS.max));
      try {
        trace = await readTrace(rt, runId, position);
      } catch (error) {
        return rt.log("warn", "An event stream ended early.", { runId, cause: describeError(error) });
      }
    }
  });
}

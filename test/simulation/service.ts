import { type Tool, ToolError } from "../../src/index.ts";
import { DAY, HOUR, SECOND } from "../../src/util/duration.ts";
import { KB } from "../../src/util/text.ts";
import { type Input, TOOL_TIMEOUT_MS, type ToolFunctions } from "./app.ts";
import { landings, type ProposedCall, type ToolRequest } from "./books.ts";
import { MAX_LATENCY_MS, never } from "./host.ts";
import type { World } from "./world.ts";

/** Counted from when a request arrives. With its way there, that is the tool's timeout. */
const LAST_MOMENT_MS = TOOL_TIMEOUT_MS - MAX_LATENCY_MS;
const KEY_LASTS_MS = DAY;

interface Try {
  landsAfterMs?: number;
  repliesAfterMs?: number;
  error?: () => Error;
  padding?: number;
}

const broken = () => new Error("connection reset");
const busy = (retryAfter: number) => () => new ToolError("busy", { retryAfter });

/** What can become of one request. */
export const TRIES = {
  works: { landsAfterMs: 0, repliesAfterMs: 0 },
  "is slow": { landsAfterMs: 5 * SECOND, repliesAfterMs: 11 * SECOND },
  "returns a lot": { landsAfterMs: 0, repliesAfterMs: 0, padding: 51 * KB },
  "throws without landing": { repliesAfterMs: 0, error: broken },
  "lands and throws": { landsAfterMs: 0, repliesAfterMs: 0, error: broken },
  "throws and lands late": { landsAfterMs: LAST_MOMENT_MS, repliesAfterMs: 0, error: broken },
  "hangs without landing": {},
  "hangs and lands late": { landsAfterMs: LAST_MOMENT_MS },
  "replies after its timeout": { landsAfterMs: 0, repliesAfterMs: TOOL_TIMEOUT_MS + 3 * SECOND },
  "is refused": { repliesAfterMs: 0, error: () => new ToolError("no") },
  "is put off briefly": { repliesAfterMs: 0, error: busy(2 * SECOND) },
  "is put off for 22 hours": { repliesAfterMs: 0, error: busy(22 * HOUR) },
  "is put off for 25 hours": { repliesAfterMs: 0, error: busy(25 * HOUR) },
} satisfies Record<string, Try>;

/** The system that the tools act on. It honours an idempotency key only for idempotent tools, for a day. */
export function serviceFunctions(world: World, { effect }: Tool): ToolFunctions {
  const callFor = (input: unknown): ProposedCall => world.books.callFor(input as Input);

  function land(call: ProposedCall, request: ToolRequest): void {
    const known = landings(call).some(
      ({ operationId, landsAt = 0 }) =>
        operationId === request.operationId && world.now - landsAt < KEY_LASTS_MS,
    );
    request.effect = effect === "idempotent" && known ? "deduplicated" : "applied";
    if (request.effect === "deduplicated") world.reach("the service knows a key");
    world.note(() => `${call.input.ref} lands: ${request.effect}`);
  }

  return {
    run(input, { operationId }) {
      const { host } = world;
      return host.request("tool", async ({ calledAt, sentAt, stepBeganAt }) => {
        const call = callFor(input);
        const name = call.plan.tries.shift() ?? "works";
        const { landsAfterMs, repliesAfterMs, error, padding = 0 }: Try = TRIES[name];
        world.note(() => `${host.name} runs ${call.plan.tool} ${JSON.stringify(input)}`);
        world.reach(`${effect} ${name}`);
        const request: ToolRequest = { input: input as Input, operationId, calledAt, sentAt, stepBeganAt };
        call.requests.push(request);
        if (effect !== "read" && landsAfterMs !== undefined) {
          request.landsAt = world.now + landsAfterMs;
          world.at(request.landsAt, () => {
            if (host.crashed) world.reach("a crashed worker's write lands");
            land(call, request);
          });
        }
        if (repliesAfterMs === undefined) return never();
        await new Promise((resolve) => world.at(world.now + repliesAfterMs, () => resolve(undefined)));
        if (error) throw error();
        return `result of ${call.input.ref}.${" ".repeat(padding)}`;
      });
    },

    recheck: (input) =>
      world.host.request("hook", () => {
        const answer = callFor(input).plan.rechecks.shift() ?? "passes";
        world.reach(`recheck ${answer}`);
        if (answer === "throws") throw broken();
        return answer === "passes";
      }),

    reconcile: (input) =>
      world.host.request("hook", () => {
        const call = callFor(input);
        if (call.plan.failedLookUps-- > 0) throw broken();
        if (landings(call).length > 0) return { happened: true, result: `result of ${call.input.ref}.` };
        if (call.requests.some(({ landsAt = 0 }) => landsAt > world.now))
          world.reach("reconcile misses a write that is under way");
        return { happened: false };
      }),
  };
}

import type { Report } from "../../../src/index.ts";
import { HOUR } from "../../../src/util/duration.ts";
import { type Input, TOOL_TIMEOUT_MS } from "../app.ts";
import { landings, type ProposedCall, type Stored, type ToolRequest } from "../books.ts";
import { MAX_SKEW_MS } from "../schedule.ts";
import type { World } from "../world.ts";

const RESEND_WITHIN_MS = 23 * HOUR + 2 * MAX_SKEW_MS;

/** Whether a request that landed falls under one of the two limits of the promise about writes. */
function isBeyondPromise(world: World, call: ProposedCall, request: ToolRequest): boolean {
  const { calledAt, sentAt, landsAt = 0 } = request;
  if (sentAt > calledAt && landsAt > calledAt + TOOL_TIMEOUT_MS) {
    world.reach("limit: a worker is paused between its check and its request");
    return true;
  }
  const deniedEarly = call.decisions.some(
    ({ decision, reply, at, seen }) =>
      decision === "not_happened" &&
      reply !== "refused" &&
      calledAt <= at &&
      at <= landsAt &&
      at < Date.parse(seen.unknown?.settlesAt ?? ""),
  );
  if (deniedEarly) world.reach("limit: a person answers too early");
  return deniedEarly;
}

const promisedLandings = (world: World, call: ProposedCall): ToolRequest[] =>
  landings(call).filter((request) => !isBeyondPromise(world, call, request));

export function checkWrites(world: World, call: ProposedCall): void {
  const { ref } = call.input;
  const [first, ...again] = promisedLandings(world, call);
  if (again.length > 0) world.violate("no write lands twice", `${ref} landed ${again.length + 1} times.`);
  else if (landings(call).length > 1) world.reach("a write lands twice under one of those limits");

  if (new Set(call.requests.map(({ operationId }) => operationId)).size > 1) {
    world.violate("a key is sent again unchanged and in time", `${ref} was sent under several ids.`);
  }
  if (first && call.requests.some(({ stepBeganAt }) => stepBeganAt - first.calledAt > RESEND_WITHIN_MS)) {
    world.violate("a key is sent again unchanged and in time", `${ref} was sent again after 23 hours.`);
  }
}

export function checkKeys(world: World): void {
  const keyed = [...world.books.calls.values()].filter(({ key }) => key !== undefined);
  for (const [key, calls] of Map.groupBy(keyed, ({ key }) => key)) {
    const landed = calls.filter((call) => promisedLandings(world, call).length > 0);
    if (landed.length > 1) world.violate("no write lands twice", `${landed.length} runs did ${key}.`);
    if (calls.length > 1) world.reach("an item is tried again by another run");
  }
}

/** What makes "it did not happen" safe: by every host's clock, a request has landed by its `settlesAt`. */
export function checkSettling(world: World, call: ProposedCall, journal: Stored[]): void {
  for (const { operationId, calledAt, landsAt = 0 } of promisedLandings(world, call)) {
    const covered = journal.some(
      ({ entry, storedAt }) =>
        entry.type === "call.started" &&
        entry.write?.operationId === operationId &&
        storedAt <= calledAt &&
        landsAt + MAX_SKEW_MS < entry.write.settlesAt,
    );
    if (!covered) world.violate("a write lands before it settles", `No intent covers ${call.input.ref}.`);
  }
}

export function checkReport(world: World, calls: ProposedCall[], { done, uncertain }: Report): void {
  const listed = [...done, ...uncertain].map(({ input }) => (input as Input).ref);
  for (const { input, operationId, tool } of done) {
    const { ref, amount } = input as Input;
    const call = world.books.callFor(input as Input);
    const landed = landings(call).some(
      (each) => each.input.amount === amount && each.operationId === operationId,
    );
    if (!landed || tool !== call.plan.tool)
      world.violate("the report is true", `${ref} is done, yet never landed.`);
  }
  for (const call of calls) {
    const { ref } = call.input;
    const times = listed.filter((each) => each === ref).length;
    if (times > 1 || (times === 0 && promisedLandings(world, call).length > 0)) {
      world.violate("the report is true", `${ref} is listed ${times} times.`);
    }
    if (landings(call).length > 0 && uncertain.some(({ input }) => (input as Input).ref === ref)) {
      world.reach("a landed write is reported as uncertain");
    }
  }
}

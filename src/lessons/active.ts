import { LRUCache } from "lru-cache";
import { keyOf } from "../builtins/memory/scope.ts";
import type { Agent } from "../definitions/job.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import type { Check } from "../storage/store.ts";
import { validate } from "../util/json.ts";
import type { LessonScope } from "./lesson.ts";
import { type Taught, taught } from "./taught.ts";

const REMEMBERED_SCOPES = 1000;

export const scopeKey = (agent: string, scope: LessonScope): string =>
  keys.activeLessons(scope.kind === "agent" ? [agent] : [agent, scope.customer]);

export const unchanged = (key: string, value: string | null | undefined): Check =>
  value ? { is: "equal", key, value } : { is: "absent", key };

export const parseTaught = (value: string | null | undefined): Taught =>
  value ? taught.parse(JSON.parse(value)) : [];

/** Nothing without a usable key: all such runs would otherwise pass for one customer's. */
export async function customerOf({ lessons, context }: Agent, stored: unknown): Promise<string | undefined> {
  if (!lessons) return undefined;
  const parsed = await validate(context, stored);
  try {
    return parsed.ok ? keyOf(lessons.customer(parsed.value)) : undefined;
  } catch {
    // Such as for a part of the context that this run lacks.
    return undefined;
  }
}

async function keysFor(agent: Agent, context: unknown): Promise<string[]> {
  const customer = await customerOf(agent, context);
  const own: LessonScope[] = customer === undefined ? [] : [{ kind: "customer", customer }];
  return [{ kind: "agent" } as const, ...own].map((scope) => scopeKey(agent.name, scope));
}

function join(values: (string | null | undefined)[]): Taught | undefined {
  const all = values.flatMap(parseTaught);
  return all.length > 0 ? all : undefined;
}

/** The lessons that a run with this context gets. */
export async function readLessons(rt: Runtime, agent: Agent, context: unknown): Promise<Taught | undefined> {
  return join((await rt.store.read({ values: await keysFor(agent, context) })).values);
}

const lastSeen = new WeakMap<Runtime, LRUCache<string, string>>();

/**
 * The same with no round trip: they are taken to be as this process last saw them, and `checks` make the
 * commit that creates the run fail if they are not. Then ask again, with `afresh`.
 */
export async function guessLessons(
  rt: Runtime,
  agent: Agent,
  context: unknown,
  afresh: boolean,
): Promise<{ lessons?: Taught; checks: Check[] }> {
  const seen = lastSeen.get(rt) ?? new LRUCache<string, string>({ max: REMEMBERED_SCOPES });
  lastSeen.set(rt, seen);
  const scopes = await keysFor(agent, context);
  const values = afresh
    ? (await rt.store.read({ values: scopes })).values
    : scopes.map((key) => seen.get(key));
  for (const [index, key] of scopes.entries()) seen.set(key, values[index] ?? undefined);
  return { lessons: join(values), checks: scopes.map((key, index) => unchanged(key, values[index])) };
}

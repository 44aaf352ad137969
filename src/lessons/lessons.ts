import type { Actor } from "../people/tokens.ts";
import { actionChange } from "../records/audit.ts";
import { newRunId } from "../run/ids.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import { type Change, type Check, newCommit } from "../storage/store.ts";
import { digestOf } from "../util/hash.ts";
import { Refusal } from "../util/refusal.ts";
import { iso } from "../util/text.ts";
import { parseTaught, scopeKey, unchanged } from "./active.ts";
import { type Lesson, type LessonResults, type LessonScope, lesson, type Proposal } from "./lesson.ts";
import { suggestLessons } from "./suggest.ts";

/** A run has two scopes at most, so this bounds what lessons add to each of its requests. */
const A_SCOPE = { lessons: 20, chars: 4000 };
const MAX_ATTEMPTS = 20;

/** Shaped like a run's, so that ids sort by age. */
const newLessonId = (now: number): string => newRunId(now).replace("run_", "les_");
const isLessonId = (text: string): boolean => /^les_[0-9a-f]{32}$/.test(text);

async function read(rt: Runtime, id: string): Promise<{ found: Lesson; check: Check }> {
  const [value] = isLessonId(id) ? (await rt.store.read({ values: [keys.lesson(id)] })).values : [];
  if (!value) throw new Refusal("not_found", "There is no such lesson.");
  return { found: lesson.parse(JSON.parse(value)), check: unchanged(keys.lesson(id), value) };
}

export const getLesson = async (rt: Runtime, id: string): Promise<Lesson> => (await read(rt, id)).found;

/** Newest first. */
export async function listLessons(
  rt: Runtime,
  { status, limit, cursor }: { status?: Lesson["status"]; limit: number; cursor?: string },
): Promise<{ items: Lesson[]; cursor: string | null }> {
  const ids = await rt.store.members(keys.lessons(status ?? "all"), { before: cursor, limit: limit + 1 });
  const page = ids.slice(0, limit);
  const values = page.length > 0 ? (await rt.store.read({ values: page.map(keys.lesson) })).values : [];
  const items = values.flatMap((value) => (value ? [lesson.parse(JSON.parse(value))] : []));
  return { items, cursor: ids.length > limit ? (page.at(-1) ?? null) : null };
}

const saved = (each: Lesson): Change[] => [
  { op: "set", key: keys.lesson(each.id), value: JSON.stringify(each) },
  { op: "insert", key: keys.lessons(each.status), member: each.id },
];

export async function proposeLesson(rt: Runtime, by: Actor, request: Proposal): Promise<Lesson> {
  const { runId, approvalId } = request;
  const suggested = (await suggestLessons(rt, runId)).find(
    ({ source }) => approvalId === undefined || source.approvalId === approvalId,
  );
  if (!suggested)
    throw new Refusal(
      "invalid_input",
      "A lesson comes from a denial, an edit or a rejected job, and this has none.",
    );
  const { agent, source, customer } = suggested;
  const text = rt.redact(request.text ?? suggested.text);
  if (!text)
    throw new Refusal("invalid_request", "text: nobody gave a reason, so say what the agent should do.");
  let scope: LessonScope = { kind: "agent" };
  if (request.scope === "customer") {
    if (customer === null) {
      throw new Refusal(
        "invalid_input",
        `This run names no customer${rt.app.redact ? ", or redact has changed its context" : ""}. Give "${agent}" the option lessons: { customer }, or choose the scope "agent", which holds for everyone.`,
      );
    }
    scope = { kind: "customer", customer };
  }
  const fixed = { id: newLessonId(rt.now()), agent, text, scope };
  const made: Lesson = {
    ...fixed,
    source,
    digest: digestOf(fixed),
    status: "proposed",
    proposed: actOf(rt, by),
  };
  await rt.store.commit(
    newCommit([
      ...saved(made),
      actionChange(rt, by, "lesson proposed", made.id),
      { op: "insert", key: keys.lessons("all"), member: made.id },
    ]),
  );
  return made;
}

/** Changes a lesson that stands at `from`, and its scope's active ones in the same commit. */
async function change(
  rt: Runtime,
  id: string,
  by: Actor,
  from: Lesson["status"],
  update: (found: Lesson) => Partial<Lesson>,
): Promise<Lesson> {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const { found, check } = await read(rt, id);
    if (found.status !== from)
      throw new Refusal("closed", `This lesson is ${found.status}, and not ${from}.`);
    const next = { ...found, ...update(found) };
    const key = scopeKey(found.agent, found.scope);
    const [value] = (await rt.store.read({ values: [key] })).values;
    const active = parseTaught(value).filter((each) => each.id !== id);
    if (next.status === "active") active.push({ id, text: next.text });
    if (
      active.length > A_SCOPE.lessons ||
      active.reduce((sum, { text }) => sum + text.length, 0) > A_SCOPE.chars
    ) {
      throw new Refusal(
        "too_large",
        `A scope has ${A_SCOPE.lessons} lessons at most, of ${A_SCOPE.chars} characters in all. Withdraw one, or move it into the agent's instructions.`,
      );
    }
    const changes: Change[] = [
      { op: "remove", key: keys.lessons(from), member: id },
      ...saved(next),
      actionChange(rt, by, next.status === from ? "lesson tried" : `lesson ${next.status}`, id),
      active.length > 0 ? { op: "set", key, value: JSON.stringify(active) } : { op: "delete", key },
    ];
    if ((await rt.store.commit(newCommit(changes, [check, unchanged(key, value)]))) === "applied")
      return next;
  }
  throw new Refusal("unavailable", "The lessons are changing too fast to record this. Try again.");
}

function checkDigest(found: Lesson, digest: string): void {
  if (digest !== found.digest)
    throw new Refusal("digest_mismatch", "The digest is not this lesson's. Look at the lesson again.");
}

const actOf = (rt: Runtime, by: Actor): Lesson["proposed"] => ({ by: by.name, at: iso(rt.now()) });

export function recordEvals(rt: Runtime, id: string, by: Actor, results: LessonResults): Promise<Lesson> {
  return change(rt, id, by, "proposed", (found) => {
    checkDigest(found, results.digest);
    if (!results.cases.some((each) => each.with.of > 0 && each.without.of > 0))
      throw new Refusal("invalid_input", "No case was scored both with the lesson and without it.");
    return { evals: { ...results, ...actOf(rt, by) } };
  });
}

export function acceptLesson(rt: Runtime, id: string, by: Actor, digest: string): Promise<Lesson> {
  return change(rt, id, by, "proposed", (found) => {
    checkDigest(found, digest);
    if (!found.evals)
      throw new Refusal("invalid_input", `It has no eval results yet. Run: belay eval --lesson ${id}`);
    return { status: "active", accepted: actOf(rt, by) };
  });
}

export const declineLesson = (rt: Runtime, id: string, by: Actor): Promise<Lesson> =>
  change(rt, id, by, "proposed", () => ({ status: "declined", declined: actOf(rt, by) }));

export const withdrawLesson = (rt: Runtime, id: string, by: Actor): Promise<Lesson> =>
  change(rt, id, by, "active", () => ({ status: "withdrawn", withdrawn: actOf(rt, by) }));

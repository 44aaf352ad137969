import type { Lesson, LessonResults, Proposal } from "../../src/lessons/lesson.ts";
import { oneLine, visible } from "../../src/util/text.ts";
import { lessonsAt } from "../evals/deployed.ts";
import { cell } from "../evals/print.ts";
import { appAt } from "./remote/connect.ts";
import { table } from "./remote/output.ts";

export interface LessonsOptions {
  url?: string;
  status?: Lesson["status"];
  json?: boolean;
  text?: string;
  scope?: Proposal["scope"];
  approval?: string;
  digest?: string;
}

function describe({ id, status, agent, scope, text }: Lesson): string {
  const who = scope.kind === "agent" ? "everyone" : `the customer ${JSON.stringify(scope.customer)}`;
  return `${oneLine(`${id}  ${status}  ${agent}, for ${who}`)}\n  ${oneLine(text)}`;
}

function describeResults({ cases, models, ...all }: LessonResults): string {
  const row = (
    name: string,
    each: Pick<LessonResults, "with" | "without"> & { verdict: string },
  ): string[] => [oneLine(name), cell(each.without), cell(each.with), oneLine(each.verdict)];
  const rows = [
    ["", "without the lesson", "with it", ""],
    ...cases.map((each) => row(each.name, each)),
    row("In all", all),
  ];
  return [...table(rows), oneLine(`Models: ${models.join("; ")}.`)].join("\n");
}

export async function list({ url, status, json }: LessonsOptions): Promise<void> {
  const lessons = await lessonsAt(appAt(url), status);
  console.log(
    json
      ? visible(JSON.stringify(lessons, null, 2))
      : lessons.map(describe).join("\n") || "There are no lessons.",
  );
}

export async function propose(runId: string, { url, text, scope, approval }: LessonsOptions): Promise<void> {
  const lesson = await appAt(url)("POST /lessons", { body: { runId, text, scope, approvalId: approval } });
  console.log(`${describe(lesson)}\nIt has no effect yet. Try it: belay eval --lesson ${oneLine(lesson.id)}`);
}

/** Two steps, so that nobody accepts a lesson whose results they were not shown. */
export async function accept(id: string, { url, digest }: LessonsOptions): Promise<void> {
  const app = appAt(url);
  const lesson = digest
    ? await app("POST /lessons/:id/accept", { id, body: { digest } })
    : await app("GET /lessons/:id", { id });
  console.log(describe(lesson));
  if (lesson.evals) console.log(describeResults(lesson.evals));
  if (lesson.status !== "proposed") {
    process.exitCode = lesson.status === "active" ? 0 : 1;
    return;
  }
  const next = lesson.evals
    ? `belay lessons accept ${id} --digest ${lesson.digest}`
    : `belay eval --lesson ${id}`;
  console.log(oneLine(`It is not accepted yet. Next: ${next}`));
  process.exitCode = 1;
}

export async function close(id: string, how: "decline" | "withdraw", { url }: LessonsOptions): Promise<void> {
  console.log(describe(await appAt(url)(`POST /lessons/:id/${how}`, { id })));
}

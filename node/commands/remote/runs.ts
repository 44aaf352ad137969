import { writeFile } from "node:fs/promises";
import { utcTime } from "../../../src/approvals/wording.ts";
import { formatUsd } from "../../../src/budget/money.ts";
import { listAll, type RequestOf } from "../../../src/http/client.ts";
import type { RunRow } from "../../../src/records/row.ts";
import { describeError, shorten, visible } from "../../../src/util/text.ts";
import { appAt, hint, type RemoteOptions } from "./connect.ts";
import { Failure } from "./exit.ts";
import { describeRun } from "./follow.ts";
import { labelled, note, print, show, table, write } from "./output.ts";
import { describeTimeline } from "./timeline.ts";

type Filters = NonNullable<RequestOf<"GET /search">["query"]>;
export type ListOptions = RemoteOptions & Omit<Filters, "q" | "cursor"> & { limit: number };

const PAGE = 200;
const INPUT_CHARS = 50;

export async function list(words: string[], { url, json, limit, ...filters }: ListOptions): Promise<void> {
  const query = { ...filters, q: words.join(" ") || undefined, limit: Math.min(limit + 1, PAGE) };
  const found: RunRow[] = [];
  for await (const row of listAll(appAt(url), "GET /search", { query })) if (found.push(row) > limit) break;
  const items = found.slice(0, limit);
  const rows = items.map(({ id, agent, status, createdAt, usd, input }) => [
    id,
    agent,
    status,
    utcTime(createdAt),
    usd === null ? "?" : formatUsd(usd),
    shorten(input, INPUT_CHARS),
  ]);
  const lines = table([["RUN", "AGENT", "STATUS", "CREATED", "COST", "INPUT"], ...rows]);
  show(
    { json },
    { items },
    items.length > 0
      ? lines
      : [query.q ? `No run was found with the words "${query.q}".` : "No run was found."],
  );
  if (found.length > limit) note("There are more. Raise --limit, or narrow the search.");
}

export async function showRun(id: string, options: RemoteOptions): Promise<void> {
  const run = await appAt(options.url)("GET /runs/:id", { id });
  const { agent, trigger, createdAt, endedAt, context, acceptance, children, artifacts, report } = run;
  const facts = {
    Run: `${id}, of ${agent}`,
    Created: `${utcTime(createdAt)}, by ${trigger.kind}${"name" in trigger ? ` ${trigger.name}` : ""}`,
    Ended: endedAt && utcTime(endedAt),
    Context: Object.keys(Object(context)).length > 0 ? JSON.stringify(context) : undefined,
    Acceptance: acceptance?.status,
    Children: children.map((child) => `${child.id} ${child.role}: ${child.status}`).join("\n"),
    Approvals: report.needsYou.flatMap(({ approvalId }) => approvalId ?? []).join("\n"),
    Artifacts: artifacts > 0 ? `${artifacts}. See: ${hint(options, `runs artifacts ${id}`)}` : undefined,
  };
  show(options, run, [
    ...Object.entries(facts).flatMap(([label, text]) => labelled(label, text)),
    ...describeRun(run),
  ]);
}

export async function trace(id: string, options: RemoteOptions & { raw?: boolean }): Promise<void> {
  const app = appAt(options.url);
  if (!options.raw) {
    const { items } = await app("GET /runs/:id/timeline", { id });
    return show(options, { items }, describeTimeline(items));
  }
  const { body } = await app("GET /runs/:id/trace", { id });
  try {
    for await (const text of body?.pipeThrough(new TextDecoderStream()) ?? []) write(visible(text));
  } catch (error) {
    throw new Failure("unreachable", `The trace was cut off: ${describeError(error)}`);
  }
}

export async function artifacts(
  id: string,
  path: string | undefined,
  options: RemoteOptions & { out?: string },
): Promise<void> {
  const { url, json, out } = options;
  if (path === undefined) {
    if (out) throw new Failure("usage", "Name the artifact to save.");
    const { items } = await appAt(url)("GET /runs/:id/artifacts", { id });
    const lines = table([
      ["PATH", "BYTES", "TYPE"],
      ...items.map((file) => [file.path, String(file.bytes), file.type]),
    ]);
    return show(options, { items }, items.length > 0 ? lines : ["The run has no artifacts."]);
  }
  if (json && !out) throw new Failure("usage", "With --json, say where the file goes with --out.");
  const response = await appAt(url)("GET /runs/:id/artifacts/:path{.+}", { id, path });
  const bytes = Buffer.from(await response.arrayBuffer());
  if (!out) return process.stdout.isTTY ? print(bytes.toString()) : void write(bytes);
  await writeFile(out, bytes).catch((error: unknown) => {
    throw new Failure("usage", `Can't write ${out}: ${describeError(error)}`);
  });
  show(options, { path, out, bytes: bytes.length }, [`Wrote ${bytes.length} bytes to ${out}.`]);
}

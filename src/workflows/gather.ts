import pLimit from "p-limit";
import { requestApproval } from "../approvals/request.ts";
import type { Terms } from "../approvals/rule.ts";
import { fix } from "../calls/gate.ts";
import type { Judged } from "../calls/invoke.ts";
import { previewOf } from "../calls/preview.ts";
import type { Row } from "../run/entries.ts";
import type { Turn } from "../run/turn.ts";
import { batchesOf } from "../util/batches.ts";
import { digestOf } from "../util/hash.ts";
import { MB } from "../util/text.ts";
import { reviewAll } from "./calls.ts";
import { type Round, waitsFor } from "./round.ts";
import { lineOf, type StepCall } from "./state.ts";

/** More than this goes into a further table. */
const TABLE_LIMITS = { count: 500, chars: MB };

interface Asking {
  row: Row;
  tool: string;
  fan: string;
  terms: Terms;
}

const outermost = (call: StepCall): StepCall => lineOf(call).at(-1) ?? call;

/** Once no item of a fan-out is at work, puts its held calls to people: a table for each tool and rule. */
export async function gatherApprovals(round: Round): Promise<void> {
  const { turn, slots } = round;
  const due = round.held.filter((call) => slots.used(outermost(call)) === 0);
  const limit = pLimit(turn.rt.parallelReads);
  const asking: Promise<Asking>[] = [];
  // The rules are read anew, so that the time to decide starts now.
  for (const [call, standing] of await reviewAll(round, due)) {
    if (standing.is === "waiting") waitsFor(round, standing.wait);
    if (standing.is === "ready" && slots.take(call)) round.ready.push(standing.judged);
    if (standing.is === "asking") asking.push(limit(describe, turn, call, standing.judged, standing.terms));
  }
  const alike = Map.groupBy(await Promise.all(asking), ({ fan, tool, terms }) => {
    const { approvers, quorum, channel, contacts, escalation } = terms;
    return JSON.stringify([fan, tool, approvers, quorum, channel, contacts, escalation?.approvers]);
  });
  for (const group of alike.values()) for (const table of inTables(group)) ask(turn, table);
}

async function describe(turn: Turn, call: StepCall, judged: Judged, terms: Terms): Promise<Asking> {
  const items = lineOf(call).filter(({ step }) => step.kind === "item");
  const item = items
    .map(({ step }) => step.name)
    .reverse()
    .join(" / ");
  const row = { call: call.id, item, ...fix(turn, judged), preview: await previewOf(turn, judged) };
  return { row, tool: call.tool, fan: outermost(call).id, terms };
}

const inTables = (group: Asking[]): Asking[][] =>
  batchesOf(group, ({ row }) => JSON.stringify(row).length, TABLE_LIMITS);

function ask(turn: Turn, table: Asking[]): void {
  const { row, tool, terms } = table.reduce((a, b) => (b.terms.expiresAt < a.terms.expiresAt ? b : a));
  const rows = table.map((each) => each.row);
  const subject =
    rows.length === 1
      ? { call: row.call, preview: row.preview, fixed: row }
      : { rows, fixed: { input: null, digest: digestOf(rows.map(({ digest }) => digest)) } };
  requestApproval(turn, { kind: "action", tool, ...subject }, terms);
}

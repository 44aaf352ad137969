import { formatUsd } from "../../../src/budget/money.ts";
import type { Span } from "../../../src/records/timeline.ts";
import { oneLine, shorten } from "../../../src/util/text.ts";
import { table } from "./output.ts";

const MAX_CHARS = 80;

function lasting(ms: number): string {
  if (ms < 1000) return `${ms}ms`;
  if (ms < 120_000) return `${(ms / 1000).toFixed(1)}s`;
  return ms < 7_200_000 ? `${Math.round(ms / 60_000)}m` : `${(ms / 3_600_000).toFixed(1)}h`;
}

function detailOf({ kind, attributes, content }: Span): string {
  const { input, output, error, note, calls = [] } = content;
  const brief = (text = ""): string => shorten(text, MAX_CHARS);
  const said = error ?? (output || calls.map(({ name }) => `calls ${name}`).join(", ") || note);
  const id = kind === "child" ? attributes.runId : attributes.approvalId;
  const decisions = attributes.decisions?.map(({ by, decision }) => `${by}: ${decision}`).join(", ");
  return [id, decisions, brief(input), said && `-> ${brief(said)}`].filter(Boolean).join(" ");
}

/** A line for each span, under the one that holds it. A call's only try says nothing that the call does not. */
export function describeTimeline(spans: Span[]): string[] {
  const ids = new Set(spans.map(({ id }) => id));
  const within = Map.groupBy(spans, ({ parentId }) => (parentId && ids.has(parentId) ? parentId : undefined));
  const origin = spans[0]?.start ?? 0;
  const rowsOf = (parentId: string | undefined, depth: number): string[][] => {
    const all = within.get(parentId) ?? [];
    const tries = all.filter(({ kind }) => kind === "try").length;
    return all.flatMap((span) => {
      const { id, kind, name, start, end, status, attributes } = span;
      if (kind === "try" && tries === 1 && status === "ok") return [];
      const row = [
        `+${lasting(start - origin)}`,
        end === undefined ? "" : lasting(end - start),
        `${"  ".repeat(depth)}${kind}${name === kind ? "" : ` ${oneLine(name)}`}`,
        attributes.outcome ?? status,
        attributes.usd ? formatUsd(attributes.usd) : attributes.usd === null ? "$?" : "",
        detailOf(span),
      ];
      return [row, ...rowsOf(id, depth + 1)];
    });
  };
  return table([["AT", "TOOK", "WHAT", "OUTCOME", "COST", ""], ...rowsOf(undefined, 0)]);
}

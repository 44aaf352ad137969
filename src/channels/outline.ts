import type { Report } from "../records/report.ts";
import { parseJson } from "../util/json.ts";

// How a report that may hold thousands of writes is told in a few lines. All of it is plain text.

/** How many entries of a list a person is shown. */
export const MAX_LISTED = 20;
/** Of a longer list of writes, so many are shown as examples. */
const SAMPLES = 5;

/** The first lines, and how many more there are. */
export function listed<Each>(all: Each[], describe: (each: Each) => string, most = MAX_LISTED): string[] {
  const more = all.length - most;
  return [...all.slice(0, most).map(describe), ...(more > 0 ? [`and ${more} more`] : [])];
}

/** Each write or, if there are many, how many each tool made and the first few. */
export function listedWrites<Write extends { tool: string }>(
  writes: Write[],
  describe: (write: Write) => string,
): string[] {
  if (writes.length <= MAX_LISTED) return writes.map(describe);
  return [`In all: ${countByTool(writes)}`, ...listed(writes, describe, SAMPLES)];
}

export const countByTool = (writes: { tool: string }[]): string =>
  [...Map.groupBy(writes, ({ tool }) => tool)].map(([tool, alike]) => `${alike.length} × ${tool}`).join(", ");

/** A line for each fan-out, such as "remind: 398 of 400 done, 2 declined". */
export function listedTallies({ items = [] }: Report): string[] {
  return listed(items, ({ step, total, done, ...others }) => {
    const rest = Object.entries(others).flatMap(([status, count]) => (count > 0 ? `${count} ${status}` : []));
    return [`${step}: ${done} of ${total} done`, ...rest].join(", ");
  });
}

/** A workflow's step keeps its result as JSON, in which a text has quotes and escapes. */
export function readable(evidence: string): string {
  if (!evidence.startsWith('"')) return evidence;
  try {
    return String(parseJson(evidence));
  } catch {
    // It was cut short, or is an agent's text that begins with a quotation.
    return evidence;
  }
}

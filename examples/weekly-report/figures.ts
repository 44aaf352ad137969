import { sum } from "./decimal.ts";
import { type Format, type Row, readCsv } from "./read-csv.ts";

export interface Source extends Format {
  file: string;
}

/** ISO dates, both included. */
export interface Week {
  from: string;
  to: string;
}

export interface Flag {
  /** A file, or for a conflict a metric. */
  about: string;
  kind: "missing" | "stale" | "unreadable" | "conflict";
  detail: string;
}

export interface Figures {
  totals: { metric: string; definition: string; total: string; files: string[] }[];
  flags: Flag[];
  used: { file: string; rows: number; otherWeeks: number }[];
}

/** Resolves to nothing if there is no such file. An outage throws, since it says nothing about the file. */
async function download(file: string, signal: AbortSignal): Promise<Uint8Array | undefined> {
  const response = await fetch(new URL(`/files/${encodeURIComponent(file)}`, process.env.DRIVE_URL), {
    signal,
  });
  if (response.status === 404) return undefined;
  if (!response.ok) throw new Error(`The drive answered ${response.status} for ${file}.`);
  return new Uint8Array(await response.arrayBuffer());
}

function rowsOrFlag({ file, ...format }: Source, bytes: Uint8Array | undefined): Row[] | Flag {
  if (!bytes) return { about: file, kind: "missing", detail: "It is not on the drive." };
  try {
    return readCsv(bytes, format);
  } catch (error) {
    return { about: file, kind: "unreadable", detail: (error as Error).message };
  }
}

/** "Revenue" and "revenue." are one name. */
const keyOf = (name: string): string => name.normalize("NFKC").toLowerCase().replace(/\.$/, "");

const groupBy = <T>(items: T[], text: (item: T) => string): [T, ...T[]][] =>
  [...Map.groupBy(items, (item) => keyOf(text(item))).values()] as [T, ...T[]][];

/** Sums the week's rows. Rows are added together only if both their metric and its definition agree. */
export async function figuresOf(sources: Source[], week: Week, signal: AbortSignal): Promise<Figures> {
  const { totals, flags, used }: Figures = { totals: [], flags: [], used: [] };
  let rows: (Row & { file: string })[] = [];
  for (const source of sources) {
    const { file } = source;
    const read = rowsOrFlag(source, await download(file, signal));
    if (!Array.isArray(read)) {
      flags.push(read);
      continue;
    }
    // By its rows, not by when it was saved: last week's file may have been uploaded again.
    const current = read.filter(({ date }) => date >= week.from && date <= week.to);
    if (current.length === 0) {
      const latest = read
        .map(({ date }) => date)
        .sort()
        .at(-1);
      const detail = latest ? `It has no row of this week. Its latest is of ${latest}.` : "It has no rows.";
      flags.push({ about: file, kind: "stale", detail });
      continue;
    }
    used.push({ file, rows: current.length, otherWeeks: read.length - current.length });
    rows = rows.concat(current.map((row) => ({ ...row, file })));
  }

  for (const ofMetric of groupBy(rows, ({ metric }) => metric)) {
    const [{ metric }] = ofMetric;
    const byDefinition = groupBy(ofMetric, ({ definition }) => definition);
    for (const group of byDefinition) {
      const files = [...new Set(group.map(({ file }) => file))];
      totals.push({
        metric,
        definition: group[0].definition,
        total: sum(group.map(({ value }) => value)),
        files,
      });
    }
    if (byDefinition.length > 1) {
      const detail = `It has ${byDefinition.length} definitions, which are totalled apart.`;
      flags.push({ about: metric, kind: "conflict", detail });
    }
  }
  return { totals, flags, used };
}

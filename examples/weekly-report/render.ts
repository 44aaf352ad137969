import type { Figures } from "./figures.ts";

/** A code span on one line, so that text from a file can't become a link, a tag or a heading. */
function literal(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  const fence = "`".repeat(longest + 1);
  const pad = longest > 0 ? " " : "";
  return `${fence}${pad}${text.replace(/[\p{Cc}\p{Bidi_Control}]+/gu, " ")}${pad}${fence}`;
}

const section = (title: string, items: string[]): string =>
  `## ${title}\n\n${items.map((item) => `- ${item}`).join("\n") || "None."}\n`;

/** The part of the report that code writes, in Markdown. */
export function render({ totals, flags, used }: Figures): string {
  const flagged = flags.map(({ about, kind, detail }) => {
    // Only the cause of an unreadable file quotes the file.
    return `${literal(about)}, ${kind}: ${kind === "unreadable" ? literal(detail) : detail}`;
  });
  const summed = totals.map(
    ({ metric, definition, total, files }) =>
      `${literal(metric)} (${literal(definition)}): **${total}**, from ${files.map(literal).join(", ")}`,
  );
  const sources = used.map(
    ({ file, rows, otherWeeks }) =>
      `${literal(file)}: ${rows} rows${otherWeeks ? `, and ${otherWeeks} of other weeks left out` : ""}`,
  );
  return [section("Flagged", flagged), section("Totals", summed), section("Sources", sources)].join("\n");
}

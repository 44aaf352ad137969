import { duration, type Race } from "./row.ts";

const [WIDTH, LABEL, LONGEST, LINE] = [720, 110, 520, 24];

/** A bar for each contestant of each race, to that race's own scale. */
export function chartOf(races: Race[]): string {
  const parts: string[] = [];
  let y = 8;
  for (const { title, times } of races) {
    y += LINE;
    parts.push(`<text x="16" y="${y - 6}" font-weight="600">${title}</text>`);
    const slowest = Math.max(...Object.values(times));
    for (const [name, ms] of Object.entries(times)) {
      const length = Math.max(2, Math.round((ms / slowest) * LONGEST));
      parts.push(
        `<text x="16" y="${y + 16}">${name}</text>`,
        `<rect x="${LABEL}" y="${y + 3}" width="${length}" height="17" rx="3" fill="${name === "Belay" ? "#1f8a55" : "#aab2bf"}"/>`,
        `<text x="${LABEL + length + 8}" y="${y + 16}">${duration(ms)}</text>`,
      );
      y += LINE;
    }
    y += 10;
  }
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${y + 4}" font-family="system-ui, sans-serif" font-size="14" fill="#1b2028" role="img">
<title>The time of each job, by runtime. Shorter is better.</title>
<rect width="100%" height="100%" rx="8" fill="#fff"/>
${parts.join("\n")}
</svg>
`;
}

/** Takes from a text what must not be kept. */
export type Redact = (text: string) => string;

/** How far from a cut a match is looked for. A private key in PEM fits. */
export const MATCH_CHARS = 4096;

/** The nearest place at or before `at` where a cut splits no match. Half a match would not be found later. */
export const cutBefore = (text: string, at: number, redact?: Redact): number =>
  cleanCut(text, at, -1, redact);

/** As `cutBefore`, but at or after `at`. */
export const cutAfter = (text: string, at: number, redact?: Redact): number => cleanCut(text, at, 1, redact);

function cleanCut(text: string, at: number, direction: -1 | 1, redact: Redact | undefined): number {
  if (!redact || at <= 0 || at >= text.length) return at;
  const start = Math.max(0, Math.floor(at) - MATCH_CHARS);
  const around = text.slice(start, at + MATCH_CHARS);
  const whole = redact(around);
  if (whole === around) return at;
  // The steps grow, so that a long match costs few calls.
  for (let away = 0; away <= MATCH_CHARS; away += 1 + (away >> 6)) {
    const cut = Math.min(Math.max(Math.floor(at) - start + direction * away, 0), around.length);
    const splitsCharacter = (around.codePointAt(cut - 1) ?? 0) > 0xffff;
    if (!splitsCharacter && redact(around.slice(0, cut)) + redact(around.slice(cut)) === whole)
      return start + cut;
    if (cut === 0 || cut === around.length) break;
  }
  return at;
}

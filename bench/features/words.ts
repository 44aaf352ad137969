const SYLLABLES = "ka lo mi ren tu sha vo ne dri pa zé ol qui bam fe su".split(" ");

/** The same text for the same seed, of about `length` words. A few words are common and most are rare. */
export function prose(seed: number, length: number): string {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  function random(): number {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  }
  const word = (rank: number): string =>
    [...rank.toString(16)].map((digit) => SYLLABLES[Number.parseInt(digit, 16)]).join("");
  return Array.from({ length: Math.ceil(length * (0.5 + random())) }, (_, index) => {
    return word(Math.floor(50_000 ** random())) + (index % 12 === 11 ? ".\n" : " ");
  }).join("");
}

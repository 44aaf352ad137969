const DRAFTS = [
  { opening: "This may have slipped past you.", closing: "If you have paid already, thank you." },
  {
    opening: "We have not yet had your payment.",
    closing: "Please pay this week, or tell us what is wrong.",
  },
  { opening: "This is our last reminder.", closing: "Please pay now, or call us today." },
];

/** What the scripted model does in place of a real one. */
export function invoicesScript({ input }: { input: string }): { text: string } {
  const stage = Number(/"stage":\s*(\d)/.exec(input)?.[1]);
  return { text: JSON.stringify(DRAFTS[stage - 1]) };
}

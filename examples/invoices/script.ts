const DRAFTS = [
  { opening: "This may have slipped past you.", closing: "If you have paid already, thank you." },
  {
    opening: "We have not yet had your payment.",
    closing: "Please pay this week, or tell us what is wrong.",
  },
  { opening: "This is our last reminder.", closing: "Please pay now, or call us today." },
];

/** What the scripted model does in place of a real one. */
export function invoicesScript({ messages }: { messages: readonly { text: string }[] }): { text: string } {
  const stage = Number(/"stage":\s*(\d)/.exec(messages[0]?.text ?? "")?.[1]);
  return { text: JSON.stringify(DRAFTS[stage - 1]) };
}

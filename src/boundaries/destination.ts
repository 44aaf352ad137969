const PLACE = /^(ur[il]|link|href|endpoint|host|hostname|domain|webhook)s?$/;
const RECIPIENT = /^(to|cc|bcc|recipient|email|phone|address|channel|destination)(e?s)?$/;

/**
 * Whether a tool's free arguments look as if they say where something goes: "url", "replyTo", "to_email".
 * It only sets a default. A read that takes someone's address looks them up, and sends them nothing.
 */
export function namesDestination(properties: Record<string, unknown>, writes: boolean): boolean {
  return Object.entries(properties).some(([name, schema]) => {
    const words = [...name.split(/[^a-zA-Z]+|(?<=[a-z])(?=[A-Z])/), Object(schema).format ?? ""];
    return words.some(
      (word: string) => PLACE.test(word.toLowerCase()) || (writes && RECIPIENT.test(word.toLowerCase())),
    );
  });
}

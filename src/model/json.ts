// Compatible servers stray from the documented shapes, so their JSON is read without trust in it.

export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export const asFields = (value: unknown): Fields => (isFields(value) ? value : {});

export const asList = (value: unknown): Fields[] => (Array.isArray(value) ? value.filter(isFields) : []);

export const asText = (value: unknown): string => (typeof value === "string" ? value : "");

export function isJsonObject(text: string): boolean {
  // Spares an exception for each piece of a stream that is plainly unfinished.
  if (!text.trimEnd().endsWith("}")) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

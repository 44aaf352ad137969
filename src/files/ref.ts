import { z } from "zod";
import { KB } from "../util/text.ts";

/** Where a file's bytes are. A blob is named by its content, and only the redaction at a job's end changes it. */
export const fileRef = z.object({
  key: z.string(),
  sha256: z.string(),
  bytes: z.number(),
  type: z.string(),
  /** For a PDF, if they could be counted. */
  pages: z.number().optional(),
  exclusive: z.boolean().optional(),
});
export type FileRef = z.infer<typeof fileRef>;

export const fileInfo = fileRef.pick({ sha256: true, bytes: true, type: true }).extend({ path: z.string() });
export type FileInfo = z.infer<typeof fileInfo>;

export const infoOf = (path: string, { sha256, bytes, type }: FileRef): FileInfo => ({
  path,
  sha256,
  bytes,
  type,
});

export const listFiles = (files: Iterable<[string, FileRef]>): FileInfo[] =>
  [...files].map(([path, ref]) => infoOf(path, ref)).sort((a, b) => (a.path < b.path ? -1 : 1));

/** The types that a model can be shown, by their first bytes: a provider refuses a file that is not what it claims. */
const SIGNATURES = [
  [/^‰PNG/, "image/png"],
  [/^ÿØÿ/, "image/jpeg"],
  [/^GIF8[79]a/, "image/gif"],
  [/^RIFF.{4}WEBP/s, "image/webp"],
  [/^%PDF-/, "application/pdf"],
] as const;

export function mediaTypeOf(bytes: Uint8Array): string | undefined {
  const start = new TextDecoder("windows-1252").decode(bytes.subarray(0, 12)).replace(/^\u0089/, "‰");
  return SIGNATURES.find(([signature]) => signature.test(start))?.[1];
}

const SNIFFED_BYTES = 8 * KB;

/** Git's test: text has no NUL near its start. */
export const isBinary = (bytes: Uint8Array): boolean => bytes.subarray(0, SNIFFED_BYTES).includes(0);

export const isMediaType = (type: string): boolean => SIGNATURES.some(([, each]) => each === type);

/** Whether one path would need the other to be a folder. */
export const clash = (a: string, b: string): boolean => a.startsWith(`${b}/`) || b.startsWith(`${a}/`);

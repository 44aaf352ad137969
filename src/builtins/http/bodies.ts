import { getExtension } from "hono/utils/mime";
import type { CallInfo } from "../../definitions/tool.ts";
import { isMediaType } from "../../files/ref.ts";
import { digestBytes } from "../../util/hash.ts";
import { describeError } from "../../util/text.ts";

/** The same response, with a body that fails once it is over `maxBytes`. */
export function limited(response: Response, maxBytes: number): Response {
  let bytes = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, stream) {
      bytes += chunk.length;
      if (bytes > maxBytes) throw new Error(`it is over the limit of ${maxBytes} bytes`);
      stream.enqueue(chunk);
    },
  });
  return response.body ? new Response(response.body.pipeThrough(counter), response) : response;
}

/**
 * Keeps bytes as one of the run's files, shows an image or a PDF to the model, and says what it did.
 * Never rejects: a file's `ToolError` would claim that the write which returned it did not happen.
 */
export async function attach(
  { files }: CallInfo<unknown>,
  folder: string,
  bytes: Uint8Array,
  claimedType = "",
): Promise<string> {
  try {
    const digest = await digestBytes(new Uint8Array(bytes));
    const name = `${digest.slice(0, 12)}.${getExtension(claimedType) ?? "bin"}`;
    const { path, type } = await files.write(`${folder}/${name}`, bytes);
    if (isMediaType(type)) files.show(path);
    return `[Saved as ${path}: ${type}, ${bytes.length} bytes.]`;
  } catch (error) {
    return `[A file of ${bytes.length} bytes is left out: ${describeError(error)}]`;
  }
}

import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import { decodeBase64 } from "hono/utils/encode";
import type { CallInfo } from "../../definitions/tool.ts";
import { attach } from "../http/bodies.ts";

/** A result as the model reads it. What is not text becomes a file of the run. */
export async function resultText(result: CallToolResult, call: CallInfo<unknown>): Promise<string> {
  const { content, structuredContent } = result;
  const parts: string[] = [];
  for (const block of content) parts.push(await blockText(block, call));
  // A server that sends both is meant to say the same in each.
  if (structuredContent !== undefined && !content.some(({ type }) => type === "text"))
    parts.push(JSON.stringify(structuredContent));
  return parts.join("\n");
}

function blockText(block: ContentBlock, call: CallInfo<unknown>): string | Promise<string> {
  switch (block.type) {
    case "text":
      return block.text;
    case "image":
    case "audio":
      return attach(call, "mcp", decodeBase64(block.data), block.mimeType);
    case "resource": {
      const { resource } = block;
      return "text" in resource
        ? `${resource.uri}:\n${resource.text}`
        : attach(call, "mcp", decodeBase64(resource.blob), resource.mimeType);
    }
    case "resource_link":
      return `[A link to ${block.name}: ${block.uri}]`;
  }
}

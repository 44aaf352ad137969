import type { JsonSchemaType, Tool as McpTool } from "@modelcontextprotocol/client";
import { z } from "zod";
import { ToolError } from "../../calls/tool-error.ts";
import { type CallInfo, type Tool, type ToolOptions, tool } from "../../definitions/tool.ts";
import { DAY, duration, MINUTE } from "../../util/duration.ts";
import { shortDigest } from "../../util/hash.ts";
import { type Server, schemaValidator, withClient } from "./connection.ts";
import { resultText } from "./result.ts";

type Arguments = Record<string, unknown>;

/** All that is kept of a server's tool. Its hints, such as `readOnlyHint`, are not. */
export type Listed = Pick<McpTool, "name" | "description" | "inputSchema">;

export const RULE_OPTIONS = [
  "approval",
  "allow",
  "bind",
  "untrusted",
  "private",
  "outbound",
  "preview",
  "recheck",
  "reconcile",
  "timeout",
  "rateLimit",
] as const;

/** What you know of one of a server's tools. The options are those of `tool`. */
export interface McpToolRule<Context>
  extends Pick<ToolOptions<Arguments, Context>, (typeof RULE_OPTIONS)[number]> {
  effect?: "read" | "idempotent" | "write";
  /** What `isError` means for a write. "unknown" by default, since it may have failed halfway. */
  onError?: "unknown" | "failed";
}

const MAX_NAME_CHARS = 64;
const DIGEST_CHARS = 8;

/** A name that a model takes. One that had to change ends in a digest, so that no two become the same. */
export function nameFor(server: string, remote: string): string {
  const whole = `${server}__${remote}`;
  const safe = whole.replace(/[^\w-]/g, "_");
  if (safe === whole && safe.length <= MAX_NAME_CHARS) return safe;
  return `${safe.slice(0, MAX_NAME_CHARS - DIGEST_CHARS - 1)}_${shortDigest(whole).slice(0, DIGEST_CHARS)}`;
}

export function remoteTool(server: Server, listed: Listed, rule: McpToolRule<unknown> = {}): Tool<unknown> {
  const { onError, ...own } = rule;
  // OpenAI refuses a schema with any of these at its top, or with no `properties`.
  const { $schema: _dialect, anyOf, oneOf, allOf, not, enum: values, ...schema } = listed.inputSchema;
  const leftOut = JSON.stringify({ anyOf, oneOf, allOf, not, enum: values });
  const also = leftOut === "{}" ? "" : `\nThe arguments must also fit: ${leftOut}`;
  // A handshake that used up the call's time would leave a write unknown that was never sent.
  const timeout = duration.safeParse(rule.timeout).data ?? MINUTE;
  const inTime = { ...server, connectTimeout: Math.min(server.connectTimeout, timeout / 2) };

  return tool<Arguments, unknown>({
    ...own,
    name: nameFor(server.name, listed.name),
    description: `${listed.description || listed.name}${also}`,
    parameters: { properties: {}, ...schema },
    input: z.looseObject({}).superRefine((input, issues) => {
      const problem = problemWith(input, listed);
      if (problem) issues.addIssue(problem);
    }),
    untrusted: rule.untrusted ?? true,
    private: rule.private ?? true,
    // Even a read hands the model's words to the server.
    outbound: rule.outbound ?? true,
    async run(input, call) {
      const result = await send(inTime, listed, input, call);
      const text = await resultText(result, call);
      if (!result.isError) return text;
      const said = `The MCP server "${server.name}" reported an error: ${text}`;
      throw rule.effect === "read" || onError === "failed" ? new ToolError(said) : new Error(said);
    },
  });
}

/** Checked here, since a server's own refusal of a write can't be told from a failure halfway. */
function problemWith(input: Arguments, { inputSchema }: Listed): string | undefined {
  try {
    return schemaValidator.getValidator(inputSchema as JsonSchemaType)(input).errorMessage;
  } catch {
    // A schema that can't be read is left to the server.
    return undefined;
  }
}

function send(server: Server, listed: Listed, input: Arguments, call: CallInfo<unknown>) {
  return withClient(server, call, (client) =>
    client.callTool(
      { name: listed.name, arguments: input, _meta: { "belay/operationId": call.operationId } },
      // With a definition, the SDK does not list the tools and send again. The signal is the time limit.
      { toolDefinition: listed, signal: call.signal, timeout: DAY },
    ),
  );
}

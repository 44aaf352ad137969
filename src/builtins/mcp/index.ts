import { z } from "zod";
import { type Secret, secretOptions } from "../../boundaries/secrets.ts";
import { ToolError } from "../../calls/tool-error.ts";
import { type Capability, capability } from "../../capabilities/capability.ts";
import type { RunInfo } from "../../capabilities/run-info.ts";
import { checkOptions, fn, name as nameOption, options } from "../../definitions/check.ts";
import { SetupError } from "../../definitions/setup-error.ts";
import { type AnyContext, type Tool, tool } from "../../definitions/tool.ts";
import { type Duration, duration, SECOND } from "../../util/duration.ts";
import { describeError, shorten, wholeError } from "../../util/text.ts";
import { type Fields, headerOptions } from "../http/credentials.ts";
import { httpUrl } from "../http/hosts.ts";
import { type Connect, overHttp, type Server, withClient, withoutCutWord } from "./connection.ts";
import { type Listed, type McpToolRule, nameFor, RULE_OPTIONS, remoteTool } from "./remote-tool.ts";

export type { Connect, McpToolRule };

export interface McpOptions<Context> {
  /** The model knows each tool as <name>__<tool>. */
  name: string;
  /** A server on Streamable HTTP. */
  url?: string;
  headers?: Fields;
  /** In place of `url`: `stdio({ ... })` from "belay-agents/mcp/stdio", or a transport of your own. */
  connect?: Connect;
  /** Added to the agent's, for `headers` and `env`. */
  secrets?: Record<string, Secret<Context>>;
  /** The only tools that the agent gets, by the server's names. All by default. */
  only?: readonly string[];
  /** By the server's names. A tool with no rule is a write that needs approval. */
  tools?: Record<string, McpToolRule<Context>>;
  /** By default, loading the tools marks the run as untrusted, since the server wrote their descriptions. */
  trustDescriptions?: boolean;
  /** For the handshake, and again for the list of tools. 20 seconds by default, and 25 at most. */
  connectTimeout?: Duration;
}

const MAX_TOOLS = 100;
const MAX_DESCRIPTION_CHARS = 4000;
const URL_RULE = "give an http or https URL with no password in it.";

const ruleOptions = options({
  // `tool` checks these.
  ...Object.fromEntries(RULE_OPTIONS.map((option) => [option, z.unknown().optional()])),
  effect: z.enum(["read", "idempotent", "write"]).optional(),
  onError: z.enum(["unknown", "failed"]).optional(),
});

const mcpOptions = options({
  name: nameOption,
  url: z
    .string()
    .transform((text) => httpUrl(text))
    .refine(Boolean, URL_RULE)
    .optional(),
  headers: headerOptions,
  connect: fn<Connect>().optional(),
  secrets: secretOptions,
  only: z.array(z.string()).min(1).optional(),
  tools: z.record(z.string(), ruleOptions).default({}),
  trustDescriptions: z.boolean().default(false),
  // Twice this must fit in the minute that a hook has.
  connectTimeout: duration.refine((ms) => ms <= 25 * SECOND, "give 25s at most.").prefault("20s"),
});

/** Gives an agent the tools of an MCP server. */
export function mcp<Context = AnyContext>(given: McpOptions<Context>): Capability<Context> {
  const checked = checkOptions("mcp", mcpOptions, given);
  const { name, url, headers, only, secrets, connectTimeout } = checked;
  const connect = url ? overHttp(url, headers) : checked.connect;
  if (!connect || (checked.connect && (url || given.headers)))
    throw new SetupError(`mcp "${name}": give either url, with any headers, or connect.`);
  const server: Server = { name, connect, connectTimeout };
  const rules = new Map<string, McpToolRule<unknown>>(Object.entries(checked.tools));
  for (const [remote, rule] of rules) checkRule(server, remote, rule, only);

  const stateKey = `mcp:${name}`;
  const untrusted = !checked.trustDescriptions;
  const toolOf = (listed: Listed): Tool<unknown> => remoteTool(server, listed, rules.get(listed.name));

  /** Keeps the list in the run's state, where it outlasts the server. Resolves to what is missing from it. */
  async function load(run: RunInfo<unknown>): Promise<string> {
    const listed = await listTools(server, run, only);
    // A rule that no longer fits its tool fails here, and not at every turn.
    listed.forEach(toolOf);
    run.state.set(stateKey, listed);
    const missing = (only ?? [...rules.keys()]).filter((each) => !listed.some((one) => one.name === each));
    return missing.length > 0 ? `The MCP server "${name}" does not offer: ${missing.join(", ")}.` : "";
  }

  const loadLater = tool<unknown, unknown>({
    name: nameFor(name, "load_tools"),
    description: `Try again to load the tools of the MCP server "${name}".`,
    effect: "local",
    private: false,
    untrusted,
    input: z.object({}),
    run: async (_input, call) => `The tools are loaded. ${await load(call)}`.trim(),
    classify: (error) => new ToolError(wholeError(error)),
  });

  return capability<Context>({
    name,
    secrets,
    tools: (run) => (run.state.get(stateKey) as Listed[] | undefined)?.map(toolOf) ?? [loadLater],
    beforeRun(run) {
      run.mark({ untrusted });
      return load(run).catch(
        (error: unknown) =>
          `The tools of "${name}" are not loaded. Call ${loadLater.name} to try again. ${withoutCutWord(describeError(error))}`,
      );
    },
  });
}

async function listTools(server: Server, run: RunInfo<unknown>, only?: string[]): Promise<Listed[]> {
  const { tools } = await withClient(server, run, (client) =>
    client.listTools(undefined, { signal: AbortSignal.timeout(server.connectTimeout) }),
  );
  const byName = new Map(tools.map((each) => [each.name, each]));
  const wanted = [...byName.values()].filter(({ name }) => only?.includes(name) ?? true);
  if (wanted.length > MAX_TOOLS)
    throw new Error(`It has ${wanted.length} tools, and the limit is ${MAX_TOOLS}. Pick some with "only".`);
  return wanted.map(({ name, description = "", inputSchema }) => ({
    name,
    description: withoutCutWord(shorten(description, MAX_DESCRIPTION_CHARS)),
    inputSchema,
  }));
}

/** Finds at start-up what can be found without the server, by making the tool with a stand-in schema. */
function checkRule(server: Server, name: string, rule: McpToolRule<unknown>, only?: string[]): void {
  if (only && !only.includes(name))
    throw new SetupError(`mcp "${server.name}": tools has a rule for "${name}", which "only" leaves out.`);
  const named = [...Object.keys(rule.bind ?? {}), ...(Array.isArray(rule.outbound) ? rule.outbound : [])];
  const properties = Object.fromEntries(named.map((key) => [key, {}]));
  remoteTool(server, { name, inputSchema: { type: "object", properties } }, rule);
}

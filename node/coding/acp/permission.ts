import { lstatSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { ToolCallContent, ToolCallUpdate } from "@agentclientprotocol/sdk";
import { createPatch } from "diff";
import { stringify } from "safe-stable-stringify";
import { z } from "zod";
import { type Tool, type ToolOptions, tool } from "../../../src/definitions/tool.ts";
import { SECOND } from "../../../src/util/duration.ts";
import { digestOf } from "../../../src/util/hash.ts";

export const PERMISSION_TOOL = "coding_action";
/** Stands for the worktree's path, which is new in each session. */
export const WORKTREE = "<worktree>";

const permissionRequest = z.strictObject({
  /** As the agent calls it: "read", "edit", "delete", "move", "search", "execute", "fetch" and so on. */
  kind: z.string(),
  title: z.string(),
  /** The arguments of the agent's tool. */
  input: z.unknown(),
  paths: z.array(z.string()),
  /** Whether it names paths, and all lead into the worktree, and not into its .git. */
  inWorktree: z.boolean(),
  /** What else the agent shows, such as a diff. */
  details: z.string().optional(),
});
export type PermissionRequest = z.infer<typeof permissionRequest>;

/** A request goes through the same gate as any call, as a call to this. The agent itself carries it out. */
export function permissionTool(approval: ToolOptions<PermissionRequest, unknown>["approval"]): Tool<unknown> {
  return tool<PermissionRequest, unknown>({
    name: PERMISSION_TOOL,
    description: "Let a coding agent do this, once.",
    input: permissionRequest,
    approval,
    outbound: false,
    allow: (request, { state, operationId }) =>
      digestOf(request) === state.get(operationId) ||
      "A coding agent's request can't be edited. Deny it, with a note that says what to do instead.",
    preview: ({ title }) => ({ summary: title }),
    run() {
      throw new Error(`${PERMISSION_TOOL} is carried out by a coding agent.`);
    },
  });
}

/** The request as people see it, and a key that is the same for the same request in any worktree. */
export function describeRequest(
  call: ToolCallUpdate,
  worktree: string,
): { request: PermissionRequest; key: string } {
  const diffs = call.content?.filter((each) => each.type === "diff") ?? [];
  const exact = {
    kind: call.kind ?? "other",
    title: call.title ?? call.name ?? "",
    input: argumentsOf(call),
    paths: [...new Set([...(call.locations ?? []), ...diffs].map(({ path }) => path))],
    name: call.name,
    content: call.content ?? [],
  };
  // The parts make the key, so that the placeholder, typed out by the agent, does not pass for the path.
  const parts = stringify(exact).split(JSON.stringify(worktree).slice(1, -1));
  const { name: _, content, ...shown }: typeof exact = JSON.parse(parts.join(WORKTREE));
  const details = content.map(describeContent).join("\n");
  const inWorktree = exact.paths.length > 0 && exact.paths.every((path) => leadsInto(worktree, path));
  return {
    request: { ...shown, inWorktree, ...(details && { details }) },
    key: digestOf([parts, inWorktree]),
  };
}

/** A file in .git does not count: it is in no diff, and can make git run a program. */
function leadsInto(worktree: string, path: string): boolean {
  // Agents differ in what they make of these.
  if (/^~|(^|\/)\.\.(\/|$)/.test(path)) return false;
  try {
    const real = followLinks(resolve(worktree, path));
    return real.startsWith(`${worktree}/`) && !/\/\.git(\/|$)/i.test(real.slice(worktree.length));
  } catch {
    // Such as a link that leads nowhere yet.
    return false;
  }
}

const followLinks = (path: string): string =>
  lstatSync(path, { throwIfNoEntry: false })
    ? realpathSync(path)
    : join(followLinks(dirname(path)), basename(path));

/** Codex wraps them with the call's ids and time, with which no request could ever be made again. */
function argumentsOf({ rawInput, toolCallId }: ToolCallUpdate): unknown {
  const {
    call_id,
    turn_id: _turn,
    started_at_ms: _time,
    ...rest
  } = Object(rawInput) as Record<string, unknown>;
  return call_id === toolCallId ? rest : (rawInput ?? null);
}

function describeContent(content: ToolCallContent): string {
  if (content.type !== "diff") return textIn(content);
  const { path, oldText, newText } = content;
  return (
    createPatch(path, oldText ?? "", newText, undefined, undefined, { timeout: SECOND }) ??
    `${path} becomes:\n${newText}`
  );
}

export function textIn(content: ToolCallContent): string {
  if (content.type === "diff") return `[a change to ${content.path}]`;
  if (content.type !== "content") return `[${content.type}]`;
  return content.content.type === "text" ? content.content.text : `[${content.content.type}]`;
}

/** Whether all that it can change is in the worktree, where the last snapshot settles what happened. */
export const staysInWorktree = ({ kind, inWorktree }: PermissionRequest): boolean =>
  ["read", "search", "think"].includes(kind) || (inWorktree && ["edit", "delete", "move"].includes(kind));

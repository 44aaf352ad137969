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
  const exact = {
    kind: call.kind ?? "other",
    title: call.title ?? call.name ?? "",
    input: call.rawInput ?? null,
    paths: call.locations?.map(({ path }) => path) ?? [],
    name: call.name,
    content: call.content ?? [],
  };
  // The parts make the key, so that the placeholder, typed out by the agent, does not pass for the path.
  const parts = stringify(exact).split(JSON.stringify(worktree).slice(1, -1));
  const { name: _, content, ...shown }: typeof exact = JSON.parse(parts.join(WORKTREE));
  const details = content.map(describeContent).join("\n");
  return { request: { ...shown, ...(details && { details }) }, key: digestOf(parts) };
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
export function staysInWorktree({ kind, paths }: PermissionRequest): boolean {
  if (["read", "search", "think"].includes(kind)) return true;
  const isInside = (path: string): boolean =>
    path.startsWith(`${WORKTREE}/`) && !path.split("/").includes("..");
  return ["edit", "delete", "move"].includes(kind) && paths.length > 0 && paths.every(isInside);
}

export { type AcpAgentOptions, acpAgent } from "./acp/acp-agent.ts";
export type { PermissionRequest } from "./acp/permission.ts";
export type { CommandOptions, CommandResult } from "./git/command.ts";
export type { CommitInput, CommitOptions, Committed } from "./git/commit.ts";
export { type GitRepo, type GitRepoOptions, gitRepo } from "./git/repo.ts";

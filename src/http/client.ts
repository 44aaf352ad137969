// `belay-agents/client`. It takes only types from the server, and so loads neither that nor zod.
export { type Narrator, narrator } from "../records/narrate/narrator.ts";
export { narrateReport } from "../records/narrate/report.ts";
export { type FollowOptions, followRun, type RunEvent } from "./client/follow.ts";
export { listAll } from "./client/pages.ts";
export {
  type Address,
  ApiError,
  type Client,
  type ClientOptions,
  createClient,
  type ReplyOf,
  type RequestOf,
} from "./client/request.ts";
export { type Patience, patiently } from "./client/retry.ts";

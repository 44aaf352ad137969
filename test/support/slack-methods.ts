// The stand-in's workspace, and the methods of Slack's Web API that work on it.
import { type Block, readBlocks } from "./slack-blocks.ts";

export const TEAM = "T0STANDIN";
export const BOT = { user: "U0BELAY", bot_id: "B0BELAY", bot_profile: { name: "belay" } };

/** As users.info gives one. */
export interface Member {
  id: string;
  real_name?: string;
  profile?: { email?: string };
  [flag: string]: unknown;
}

export interface Channel {
  id: string;
  name?: string;
  isPrivate?: boolean;
  isArchived?: boolean;
  /** The app is not in it. */
  uninvited?: boolean;
}

export interface Posted {
  channel: string;
  ts: string;
  thread_ts?: string;
  user?: string;
  bot_id?: string;
  text: string;
  blocks?: Block[];
  attachments?: unknown[];
}

export interface Workspace {
  members: Member[];
  channels: Channel[];
  scopes: string[];
  messages: Posted[];
  /** Messages that only `to` can see. */
  ephemeral: (Posted & { to: string })[];
  maxBlocksChars?: number;
  /** The most messages in one page, whatever is asked for. */
  pageSize: number;
  nextTs(): string;
}

/** Becomes `{ ok: false, error }`. */
export class Refused extends Error {}

function refuse(error: string): never {
  throw new Refused(error);
}

type Args = Partial<Record<string, string>>;

const needScope = ({ scopes }: Workspace, scope: string): unknown =>
  scopes.includes(scope) || refuse("missing_scope");

function joined(at: Workspace, id: string | undefined): Channel {
  const channel = at.channels.find((each) => each.id === id);
  if (!channel || (channel.uninvited && channel.isPrivate)) refuse("channel_not_found");
  return channel.uninvited ? refuse("not_in_channel") : channel;
}

/** Posting also takes a channel's name, or a member id for a direct message. */
function target(at: Workspace, given = ""): Channel {
  const direct = at.members.some(({ id }) => id === given) && { id: `D${given.slice(1)}` };
  if (direct && !at.channels.some(({ id }) => id === direct.id)) at.channels.push(direct);
  const named = at.channels.find(({ name }) => name === given.replace(/^#/, ""));
  const channel = joined(at, (direct || named)?.id ?? given);
  return channel.isArchived ? refuse("is_archived") : channel;
}

function content(at: Workspace, { text = "", blocks }: Args): Pick<Posted, "text" | "blocks"> {
  if (!text && !blocks) refuse("no_text");
  if (text.length > 4000) refuse("msg_too_long");
  if (!blocks) return { text };
  const read = readBlocks(blocks, at.maxBlocksChars);
  return typeof read === "string" ? refuse(read) : { text, blocks: read };
}

const find = (at: Workspace, channel: string, ts: string | undefined): Posted | undefined =>
  at.messages.find((each) => each.channel === channel && each.ts === ts);

export const METHODS: Record<string, (at: Workspace, args: Args) => object> = {
  "auth.test": () => ({
    team: "Stand-in",
    team_id: TEAM,
    user: "belay",
    user_id: BOT.user,
    bot_id: BOT.bot_id,
  }),

  "chat.postMessage"(at, args) {
    needScope(at, "chat:write");
    const channel = target(at, args.channel).id;
    const thread_ts = find(at, channel, args.thread_ts)?.ts;
    const message = { channel, ts: at.nextTs(), thread_ts, ...BOT, ...content(at, args) };
    at.messages.push(message);
    return { channel, ts: message.ts, message };
  },

  "chat.postEphemeral"(at, args) {
    needScope(at, "chat:write");
    const channel = target(at, args.channel).id;
    const to = at.members.find(({ id }) => id === args.user)?.id ?? refuse("user_not_in_channel");
    const message = { channel, ts: at.nextTs(), thread_ts: args.thread_ts, to, ...content(at, args) };
    at.ephemeral.push(message);
    return { message_ts: message.ts };
  },

  "chat.update"(at, args) {
    needScope(at, "chat:write");
    const channel = joined(at, args.channel);
    if (channel.isArchived) refuse("is_inactive");
    const message = find(at, channel.id, args.ts) ?? refuse("message_not_found");
    if (message.bot_id !== BOT.bot_id) refuse("cant_update_message");
    // Blocks that are not sent again stay.
    Object.assign(message, content(at, args));
    return { channel: channel.id, ts: message.ts };
  },

  "conversations.replies"(at, { channel: id, ts, latest, inclusive, cursor, limit = "1000" }) {
    const channel = joined(at, id);
    needScope(at, `${channel.id.startsWith("D") ? "im" : channel.isPrivate ? "groups" : "channels"}:history`);
    const root = find(at, channel.id, ts) ?? refuse("thread_not_found");
    const from = cursor ? Number(/^next:(\d+)$/.exec(cursor)?.[1] ?? refuse("invalid_cursor")) : 0;
    const to = from + Math.min(Number(limit), at.pageSize);
    const replies = at.messages
      .filter((each) => each.channel === channel.id && each.thread_ts === root.ts)
      .filter((each) => !latest || each.ts < latest || (each.ts === latest && inclusive === "true"));
    const has_more = to < replies.length;
    const response_metadata = { next_cursor: has_more ? `next:${to}` : "" };
    return { messages: [root, ...replies.slice(from, to)], has_more, response_metadata };
  },

  "users.info"(at, args) {
    needScope(at, "users:read");
    const member = at.members.find(({ id }) => id === args.user) ?? refuse("user_not_found");
    const profile = at.scopes.includes("users:read.email") ? member.profile : {};
    return { user: { team_id: TEAM, deleted: false, is_bot: false, ...member, profile } };
  },
};

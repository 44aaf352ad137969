import { createHmac, randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { buttonsOf } from "./slack-blocks.ts";
import { BOT, METHODS, type Posted, Refused, TEAM, type Workspace } from "./slack-methods.ts";

export const MANIFEST = JSON.parse(
  readFileSync(new URL("../../infra/slack/manifest.json", import.meta.url), "utf8"),
);

export interface Call {
  method: string;
  args: Record<string, string>;
  /** Slack's name for why it was refused. */
  error?: string;
}

/** What goes wrong with a call. "down" drops it unread; "lost" does it, and drops the reply. */
export type Fault = "down" | "lost" | { status: number; retryAfter?: number };

type Send = (path: string, request: RequestInit) => Promise<Response>;

/** A stand-in for Slack, on loopback, with the app of infra/slack/manifest.json installed. */
export async function startSlack(given: Partial<Workspace> = {}) {
  const [token, signingSecret] = [`xoxb-${randomUUID()}`, randomUUID()];
  let count = 0;
  const workspace: Workspace = {
    members: [],
    channels: [],
    scopes: MANIFEST.oauth_config.scopes.bot,
    messages: [],
    ephemeral: [],
    pageSize: 1000,
    nextTs: () => `1700000000.${String(++count).padStart(6, "0")}`,
    ...structuredClone(given),
  };

  function answer(call: Call, { headers }: IncomingMessage): object {
    try {
      const method = METHODS[call.method];
      if (!method) throw new Refused("unknown_method");
      if (!headers["content-type"]?.startsWith("application/x-www-form-urlencoded"))
        throw new Refused("invalid_post_type");
      if (!headers.authorization) throw new Refused("not_authed");
      if (headers.authorization !== `Bearer ${token}`) throw new Refused("invalid_auth");
      return { ok: true, ...method(workspace, call.args) };
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      call.error = error.message;
      return { ok: false, error: error.message };
    }
  }

  const server = createServer(async (request, response) => {
    const body = await readText(request).catch(() => "");
    const call = {
      method: request.url?.replace("/api/", "") ?? "",
      args: Object.fromEntries(new URLSearchParams(body)),
    };
    const fault = await slack.before(call);
    const reply = !fault || fault === "lost" ? answer(call, request) : { ok: false, error: "ratelimited" };
    slack.calls.push(call);
    if (typeof fault === "string") return response.destroy();
    if (fault?.retryAfter) response.setHeader("retry-after", fault.retryAfter);
    response.setHeader("x-oauth-scopes", workspace.scopes.join(","));
    response.writeHead(fault?.status ?? 200, { "content-type": "application/json" });
    return response.end(JSON.stringify(reply));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  function signed(body: string, type: string): RequestInit {
    const timestamp = String(Math.floor(slack.now() / 1000));
    const signature = createHmac("sha256", signingSecret).update(`v0:${timestamp}:${body}`).digest("hex");
    const headers = { "x-slack-request-timestamp": timestamp, "x-slack-signature": `v0=${signature}` };
    return { method: "POST", headers: { "content-type": type, ...headers }, body };
  }

  const slack = {
    workspace,
    env: {
      SLACK_BOT_TOKEN: token,
      SLACK_SIGNING_SECRET: signingSecret,
      SLACK_API_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/api`,
    },
    calls: [] as Call[],
    /** Runs before each call, which it can hold up or spoil. */
    before: (_call: Call): Fault | undefined | Promise<Fault | undefined> => undefined,
    now: Date.now,
    /** Set this to how the app is reached. */
    send: (() => Promise.reject(new Error("The stand-in does not know where the app is."))) as Send,

    /** What the app has posted. */
    posts: (): Posted[] => workspace.messages.filter(({ bot_id }) => bot_id === BOT.bot_id),

    /** Someone else posts. */
    say(message: Omit<Posted, "ts">): Posted {
      const posted = { ...message, ts: workspace.nextTs() };
      workspace.messages.push(posted);
      return posted;
    },

    /** Someone mentions the app, and Slack sends the event. */
    mention(path: string, message: Omit<Posted, "ts">): Promise<Response> {
      const posted = slack.say({ ...message, text: `<@${BOT.user}> ${message.text}` });
      const event = { type: "app_mention", ...posted, event_ts: posted.ts };
      const envelope = {
        type: "event_callback",
        team_id: TEAM,
        event_id: `Ev${randomUUID()}`,
        authorizations: [{ team_id: TEAM, user_id: BOT.user, is_bot: true }],
        event,
      };
      return slack.send(path, signed(JSON.stringify(envelope), "application/json"));
    },

    /** The request that Slack makes when a member presses the button with this label. */
    clickRequest(message: Posted, label: string, user: string): RequestInit {
      const button = buttonsOf(message).find(({ text }) => text.text === label);
      if (!button) throw new Error(`The message has no button "${label}".`);
      const payload = {
        type: "block_actions",
        user: { id: user, team_id: TEAM },
        team: { id: TEAM },
        trigger_id: randomUUID(),
        container: { type: "message", channel_id: message.channel, message_ts: message.ts },
        channel: { id: message.channel },
        message: "to" in message ? undefined : message,
        actions: [
          { block_id: "generated", ...JSON.parse(JSON.stringify(button)), action_ts: workspace.nextTs() },
        ],
      };
      const form = new URLSearchParams({ payload: JSON.stringify(payload) });
      return signed(form.toString(), "application/x-www-form-urlencoded");
    },

    click: (message: Posted, label: string, user: string): Promise<Response> =>
      slack.send("/slack", slack.clickRequest(message, label, user)),

    async stop(): Promise<void> {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
  return slack;
}

import { isProblem, type Outcome } from "./outcome.ts";
import { type Description, field, textField } from "./sender.ts";

/** The subtypes in which someone says something. The rest are edits, deletions, joins and the like. */
const SPOKEN = [undefined, "bot_message", "file_share", "me_message", "thread_broadcast"];

/** Whoever reads one of these can act as the app, or open a private file. */
const SECRET_KEY = /token|secret|response_url|trigger_id|interactivity|permalink_public/i;

export function describeSlack(payload: unknown): Description {
  const type = textField(payload, "type");
  if (type === "url_verification") {
    const challenge = textField(payload, "challenge");
    return {
      topic: type,
      ignore: "It is Slack's check of the URL.",
      reply: () => Response.json({ challenge }),
    };
  }
  if (textField(payload, "command")) return describeCommand(payload);
  if (type === "event_callback" && field(payload, "event")) return describeEvent(payload);
  const ignore = field(payload, "payload")
    ? "It is a click. The Slack app's interactivity URL must be /slack."
    : "It is neither an event nor a slash command.";
  return { topic: type, ignore, reply: () => new Response(null) };
}

function describeCommand(payload: unknown): Description {
  const [command, user, channel, text = ""] = ["command", "user_id", "channel_id", "text"].map((key) =>
    textField(payload, key),
  );
  return {
    id: textField(payload, "trigger_id"),
    idIsSigned: true,
    topic: command,
    ...sentBy(user),
    slack: channel ? { channel } : undefined,
    input: {
      value: `Slack command from <@${user}> in <#${channel}>:\n${command} ${asTyped(text)}`.trimEnd(),
    },
    // Slack shows this text to that user alone. For any status but 200 it shows an error of its own.
    reply: (outcomes) => new Response(acknowledgement(outcomes)),
  };
}

function acknowledgement(outcomes: readonly Outcome[]): string {
  const some = (...kinds: Outcome["outcome"][]): boolean =>
    outcomes.some(({ outcome }) => kinds.includes(outcome));
  const working = some("started", "joined", "duplicate");
  if (outcomes.some(isProblem))
    return `That ${working ? "worked only in part" : "did not work"}. The app's list of deliveries says why.`;
  if (working) return "Working on it.";
  return some("cancelled") ? "Cancelled." : "Nothing was started.";
}

function describeEvent(payload: unknown): Description {
  const event = field(payload, "event");
  const [type, user] = [textField(event, "type"), textField(event, "user")];
  const isMessage = type === "message" || type === "app_mention";
  // A reaction or a pin names its message as an item.
  const [channel, ts, threadTs = ts] = ["channel", "ts", "thread_ts"].map((key) =>
    textField(isMessage ? event : field(event, "item"), key),
  );
  const writer = writerOf(payload, event);
  const json = JSON.stringify(event, (key, value: unknown) => (SECRET_KEY.test(key) ? undefined : value));
  const described: Description = {
    id: textField(payload, "event_id"),
    idIsSigned: true,
    topic: type,
    ...sentBy(user),
    writer,
    slack: channel ? { channel, threadTs, ts } : undefined,
    input: { json },
  };
  if (!isMessage || !channel || !ts) return described;
  return {
    ...described,
    // A mention comes twice, under two ids: as a message, and as an app_mention.
    fingerprint: `${channel} ${ts}`,
    thread: `slack:${channel}:${threadTs}`,
    ignore: SPOKEN.includes(textField(event, "subtype"))
      ? undefined
      : "It is an edit, a deletion or a notice, not a new message.",
    // A person's message is a request. A bot's is data, and often keeps its content in blocks.
    input: writer ? { json } : { value: `Slack message from <@${user}> in <#${channel}>:\n${said(event)}` },
  };
}

const sentBy = (user: string | undefined): Description =>
  user ? { from: { slack: user }, accounts: [user] } : {};

function writerOf(payload: unknown, event: unknown): Description["writer"] {
  const [user, app] = [textField(event, "user"), textField(event, "app_id")];
  const installation = field(payload, "authorizations", 0);
  const isOwnUser = field(installation, "is_bot") === true && field(installation, "user_id") === user;
  // What the app posts with a person's token has that person as its user, but still has the app's id.
  if (isOwnUser || (app && app === field(payload, "api_app_id"))) return "self";
  const isBot = field(event, "bot_id") || field(event, "subtype") === "bot_message" || user === "USLACKBOT";
  return isBot ? "bot" : undefined;
}

function said(event: unknown): string {
  const listed = (key: string, label: string, name: string): string[] =>
    [field(event, key)].flat().flatMap((each) => {
      const text = textField(each, name);
      return text ? [`${label}: ${JSON.stringify(text)}`] : [];
    });
  return [
    asTyped(textField(event, "text") ?? ""),
    ...listed("files", "Attached file", "name"),
    ...listed("attachments", "Quoted from elsewhere, as data", "text"),
  ].join("\n");
}

const asTyped = (text: string): string =>
  text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");

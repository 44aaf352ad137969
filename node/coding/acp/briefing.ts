import { callUser } from "../../../src/capabilities/run-info.ts";
import { describeLessons } from "../../../src/lessons/taught.ts";
import type { OutsideEvent } from "../../../src/outside/entries.ts";
import { outsideOf } from "../../../src/outside/fold.ts";
import type { Call } from "../../../src/run/state.ts";
import type { Turn } from "../../../src/run/turn.ts";
import { MINUTE } from "../../../src/util/duration.ts";
import { shorten } from "../../../src/util/text.ts";
import { WORKTREE } from "./permission.ts";
import { requestIn } from "./requests.ts";

export type Briefing = (worktree: string) => string;

const RECALLED = { events: 40, requests: 20, chars: 500 };

const RESUMED =
  "You began this task in an earlier session, which has ended. The working directory has your work as of the last snapshot: `git diff` shows it. Ignored files and running processes are gone. Go on from there, and do not repeat what is done.";

/** All that a session is told. A new process remembers nothing, so a later one also hears what was done. */
export async function briefing(turn: Turn): Promise<Briefing> {
  const { rt, agent, context, state } = turn;
  const { instructions } = agent;
  const [first, ...later] = [...state.messages, ...state.inbox]
    .filter(({ role }) => role === "user")
    .map(({ text }) => text);
  const { stored } = state.created.input;
  const whole = stored && (await rt.blobs.get(stored.key));
  const task = [
    typeof instructions === "string"
      ? instructions
      : await callUser(turn, MINUTE, () => instructions(context)),
    describeLessons(state.created.lessons),
    whole ? new TextDecoder().decode(whole) : first,
    ...later,
  ];
  if (state.used.turns === 0) return () => paragraphs(task);

  const { events, asked } = outsideOf(state);
  const calls = asked.map(({ call }) => call);
  const history = paragraphs([
    RESUMED,
    list("The last that you said and did:", events.flatMap(recall).slice(-RECALLED.events)),
    list("What came of your requests for permission:", calls.flatMap(outcomeOf).slice(-RECALLED.requests)),
    list(
      "These are approved and have not run. To run one, make the same tool call again, exactly:",
      calls.filter((call) => call.approved && !call.finished).map(describeApproved),
    ),
  ]);
  return (worktree) => paragraphs([...task, history.replaceAll(WORKTREE, () => worktree)]);
}

function recall(event: OutsideEvent): string[] {
  if (event.kind === "message") return [`You said: ${shorten(event.text, RECALLED.chars)}`];
  if (event.kind === "plan")
    return [`Your plan: ${event.steps.map(({ text, status }) => `${text} (${status})`).join("; ")}`];
  return event.kind === "tool" && event.status !== "started" ? [`${event.title}: ${event.status}`] : [];
}

function outcomeOf(call: Call): string[] {
  if (!call.finished) return [];
  const { preface = "", result } = call.finished;
  return [
    `${shorten(requestIn(call).title, RECALLED.chars)}: ${preface}${shorten(result.text, RECALLED.chars)}`,
  ];
}

function describeApproved(call: Call): string {
  const { title, input, details = "" } = requestIn(call);
  const notes = call.decisions.map(({ by, note }) => (note ? ` [Note from ${by}: ${note}]` : ""));
  return `${title}: ${input === null ? details : JSON.stringify(input)}${notes.join("")}`;
}

const list = (heading: string, items: string[]): string =>
  items.length > 0 ? [heading, ...items.map((item) => `- ${item}`)].join("\n") : "";

const paragraphs = (texts: (string | undefined)[]): string => texts.filter(Boolean).join("\n\n");

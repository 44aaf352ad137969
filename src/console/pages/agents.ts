import { html } from "hono/html";
import { utcTime } from "../../approvals/wording.ts";
import type { Html } from "../../http/page.ts";
import { problemNote } from "../../http/review/values.ts";
import type { AgentView } from "../../operate/agents.ts";
import type { DeliveryRecord } from "../../triggers/deliveries.ts";
import { Refusal } from "../../util/refusal.ts";
import { counted, lasting, money } from "../format.ts";
import { after, type Handler, type Look, type Screen, submit } from "../look.ts";
import {
  badge,
  card,
  clip,
  empty,
  facts,
  heading,
  linkButton,
  more,
  postButton,
  type Row,
  rows,
  when,
} from "../parts.ts";
import { runList } from "./runs.ts";

const RECENT = 10;
const KINDS = { agent: "Agent", workflow: "Workflow", outside: "Outside agent" };

export async function agentOf({ api, id }: Look): Promise<AgentView> {
  const agent = (await api("GET /agents")).items.find(({ name }) => name === id);
  if (!agent) throw new Refusal("not_found", "The app has no such agent or workflow.");
  return agent;
}

const stateOf = ({ paused }: AgentView): Html => badge(paused ? "paused" : "active");
const aboutAgent = ({ kind, model }: AgentView): string =>
  [KINDS[kind], model && `model: ${model}`].filter(Boolean).join(" · ");

async function agentsPage(look: Look): Promise<Screen> {
  const { items } = await look.api("GET /agents");
  const list = items.map((agent): Row => {
    const [next] = agent.triggers.flatMap(({ nextSlots = [] }) => nextSlots).sort();
    const triggers = agent.triggers.map(({ kind, name, expression }) => `${kind} ${expression ?? name}`);
    return {
      id: `agent-${agent.name}`,
      href: look.href(`/agents/${agent.name}`),
      lead: stateOf(agent),
      title: html`${agent.name} <span class="soft">${aboutAgent(agent)}</span>`,
      text: triggers.join(" · ") || "Started by hand or through the API",
      end: [next && html`next slot ${when(look, next)}`],
    };
  });
  return {
    title: "Agents",
    section: "Agents",
    body: html`${heading("Agents", "And workflows, with what starts them")}<div class="card">${rows(list)}</div>`,
  };
}

function triggerList(look: Look, { triggers }: AgentView): Html {
  if (triggers.length === 0) return empty("No triggers", "It is started by hand, or through the API.");
  return html`${triggers.map(({ kind, name, url, expression, timezone, nextSlots, awaitedAs }) =>
    facts({
      [kind]: html`<strong>${name}</strong>`,
      Address: url && html`<code>${url}</code>`,
      Schedule: expression && html`<code>${expression}</code> ${timezone}`,
      "Next slots": nextSlots?.map(
        (slot) => html`<div>${utcTime(slot)} <span class="soft">${when(look, slot)}</span></div>`,
      ),
      "Awaited as": awaitedAs,
    }),
  )}`;
}

async function deliveriesTo({ api }: Look, { name, triggers }: AgentView): Promise<DeliveryRecord[]> {
  const names = new Set(triggers.map((trigger) => trigger.name));
  const lists = await Promise.all(
    [...names].map((trigger) => api("GET /deliveries", { query: { trigger } })),
  );
  return lists
    .flatMap(({ items }) => items.filter(({ agent = name }) => agent === name))
    .sort((a, b) => (a.id < b.id ? 1 : -1))
    .slice(0, RECENT);
}

const deliveryRow = (look: Look, { id, at, trigger, outcome, runId, reason }: DeliveryRecord): Row => ({
  id: `delivery-${id}`,
  href: runId && look.href(`/runs/${runId}`),
  lead: badge(outcome),
  title: html`${trigger.name} <span class="soft">${clip([trigger.topic, trigger.id].filter(Boolean).join(" "), 60)}</span>`,
  text: reason && clip(reason, 400),
  end: [when(look, at)],
});

function settings({ mode, accept, budget, tools, checks, kind }: AgentView): Html {
  const limits = [
    counted(budget.turns, "turn"),
    counted(budget.toolCalls, "tool call"),
    lasting(budget.time),
  ];
  return facts({
    Mode: mode,
    Accepted: accept === "person" ? "on a person's word" : "when its checks pass",
    "A run": [money(budget.usd), ...(kind === "workflow" ? [] : limits)].join(" · "),
    "A day": budget.usdPerDay !== undefined && money(budget.usdPerDay),
    Tools:
      tools.length > 0 &&
      tools.map(
        ({ name, effect }) => html`<div><code>${name}</code> <span class="soft">${effect}</span></div>`,
      ),
    Checks: checks.length > 0 ? checks.map((name) => html`<p>${name}</p>`) : "none",
  });
}

async function agentPage(look: Look): Promise<Screen> {
  const { href, api } = look;
  const agent = await agentOf(look);
  const { name, paused } = agent;
  const [deliveries, runs] = await Promise.all([
    deliveriesTo(look, agent),
    api("GET /search", { query: { agent: name, limit: 5 } }),
  ]);
  const controls = [
    linkButton(href("/charts", { agent: name }), "Charts"),
    look.canOperate && [
      postButton(href(`/agents/${name}/${paused ? "resume" : "pause"}`), paused ? "Resume" : "Pause"),
      linkButton(href(`/agents/${name}/start`), "Start a run", "primary"),
    ],
  ];
  return {
    title: name,
    section: "Agents",
    body: html`${heading(html`${name} ${stateOf(agent)}`, aboutAgent(agent), controls)}${problemNote(look.problem)}
${paused && html`<p class="note warn">${paused.by} paused it ${when(look, paused.at)}. Its events are kept, and its runs take no further step until it is resumed.</p>`}
<div class="columns"><div>
${card("runs", "Recent runs", [runs.items.length > 0 ? runList(look, runs.items) : empty("No runs yet", "They appear here once it is started."), more(runs.cursor && href("/runs", { agent: name }), "All its runs")])}
${agent.triggers.length > 0 && card("deliveries", "Recent deliveries", deliveries.length > 0 ? rows(deliveries.map((each) => deliveryRow(look, each))) : empty("Nothing has arrived", "Each webhook, slot and event is listed here, also if it is refused."))}
</div><div>${card("triggers", "Triggers", triggerList(look, agent))}${card("settings", "Settings", settings(agent))}</div></div>`,
  };
}

const switchTo = (action: "pause" | "resume"): Handler =>
  submit(agentPage, async (look) => {
    await look.api(`POST /agents/:name/${action}`, { name: look.id });
    return after(look, action, `/agents/${look.id}`);
  });

export const agentPages: Record<string, Handler> = {
  "GET /agents": agentsPage,
  "GET /agents/:id": agentPage,
  "POST /agents/:id/pause": switchTo("pause"),
  "POST /agents/:id/resume": switchTo("resume"),
};

import { html } from "hono/html";
import type { Handler, Look, Screen } from "../look.ts";
import { clip, empty, heading, more, rows, when } from "../parts.ts";

async function auditPage(look: Look): Promise<Screen> {
  const { items, cursor } = await look.api("GET /audit", { query: { cursor: look.query.cursor } });
  const list = rows(
    items.map(({ at, by, action, target }, index) => ({
      id: `action-${index}`,
      lead: html`<strong>${by}</strong>`,
      title: html`${action} ${target && html`<code>${clip(target)}</code>`}`,
      end: [when(look, at)],
    })),
  );
  return {
    title: "Audit",
    section: "Audit",
    body: html`${heading("Audit", "What people did to the app. What they did to one run is on its page.")}
<div class="card">${items.length > 0 ? list : empty("Nothing here", "Sign-ins, pauses and erasures are listed here.")}${more(cursor && look.href("/audit", { cursor }), "Older")}</div>`,
  };
}

export const auditPages: Record<string, Handler> = { "GET /audit": auditPage };

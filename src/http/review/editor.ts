import { html } from "hono/html";
import { visible } from "../../util/text.ts";
import type { Html } from "../page.ts";
import { changedFields, type Field, type Form } from "./fields.ts";

/** What fits on a line of a phone. Anything longer gets a box that wraps. */
const LINE_CHARS = 30;
const MAX_ROWS = 16;

// In the same form as Approve, so that an edit can't be typed and then left behind.
export function editor(fields: Field[], form: Form): Html {
  const changed = changedFields(fields, form);
  return html`<details class="editor" ${(changed.length > 0 || form.step === "check") && "open"}><summary>Change the arguments</summary>
<p class="soft">Approve then runs your version, if the tool's rules let you approve it.</p>
${fieldInputs(fields, form, changed)}
<div class="choices"><button name="step" value="check">Check my changes</button></div>
</details>`;
}

export function fieldInputs(fields: Field[], form: Form, changed: Field[] = []): Html {
  return html`${fields.map((field) => {
    const { name, key = "Arguments", kind, required, description } = field;
    const remarks = [
      kind === "json" && "JSON",
      !required && "optional",
      changed.includes(field) && "changed",
    ];
    return html`<label for="${name}">${visible(key)} <span class="soft">${remarks.filter(Boolean).join(", ")}</span></label>
${control(field, form[name] ?? field.initial)}
${description && html`<p class="soft">${description}</p>`}`;
  })}`;
}

function control({ name, kind, initial, required, options = [] }: Field, text: string): Html {
  if (kind === "choice") {
    return html`<select id="${name}" name="${name}">${(required && initial ? options : ["", ...options]).map(
      (option) =>
        html`<option value="${option}" ${option === text && "selected"}>${option.replace(/^"(.+)"$/, "$1") || "(not set)"}</option>`,
    )}</select>`;
  }
  if (kind !== "json" && text.length <= LINE_CHARS && !text.includes("\n"))
    return html`<input id="${name}" name="${name}" value="${text}" autocapitalize="off" autocorrect="off">`;
  const rows = text
    .split("\n")
    .reduce((sum, line) => sum + 1 + Math.floor(line.length / (2 * LINE_CHARS)), 1);
  return textArea(name, text, { rows: Math.min(rows, MAX_ROWS), exact: kind === "json" });
}

export function textArea(name: string, text = "", { rows = 2, exact = false } = {}): Html {
  // HTML drops a line break that follows the tag, so one is there to be dropped.
  return html`<textarea id="${name}" name="${name}" rows="${rows}" ${exact && html`class="code" spellcheck="false" autocapitalize="off"`}>\n${text}</textarea>`;
}

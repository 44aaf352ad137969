import { html } from "hono/html";
import type { RowView } from "../../approvals/view.ts";
import { visible } from "../../util/text.ts";
import type { Html } from "../page.ts";
import { showDiff } from "./diff.ts";
import type { Form } from "./fields.ts";
import { isTicked, tickName } from "./ticks.ts";
import { quote, showValue, valueList } from "./values.ts";

/** More arguments than this share one column, since each would be too narrow to read. */
const MAX_ARGUMENT_COLUMNS = 7;
/** Columns are kept from wrapping while this many characters hold them, so that an id or an address stays whole. */
const UNWRAPPED_CHARS = 60;

interface Column {
  heading: string;
  cell(row: RowView): Html | undefined;
  isShort?: boolean;
}

/** Every row in full, each with its box. It goes inside the form. */
export function rowTable(rows: RowView[], form: Form): Html {
  // Such as a warning about the tool, which would otherwise fill every row.
  const [first, ...others] = new Set(rows.map(({ preview }) => preview?.summary));
  const shared = others.length === 0 ? first : undefined;
  const columns = [...argumentColumns(rows), ...furtherColumns(rows, shared)];
  return html`${shared && html`<div class="summary">${quote(shared)}</div>`}
<h2 id="rows">Each ticked row will run once, with exactly</h2>
<div class="choices tools">
<button name="step" value="all" formaction="#rows">Tick all</button>
<button name="step" value="none" formaction="#rows">Untick all</button>
<a href="#decide">Skip to the decision</a>
</div>
<table aria-labelledby="rows">
<thead><tr><th scope="col">Item</th>${columns.map(({ heading }) => html`<th scope="col">${heading}</th>`)}</tr></thead>
<tbody>${rows.map(
    (row, index) =>
      html`<tr><th scope="row">${tickBox(row, index, form)}</th>${columns.map(
        ({ heading, cell, isShort }) =>
          html`<td data-heading="${heading}" ${isShort && html`class="short"`}>${cell(row)}</td>`,
      )}</tr>\n`,
  )}</tbody>
</table>
<p id="decide" class="ticked" tabindex="-1" data-of="${rows.length}"></p>`;
}

function tickBox({ item, untickedBy }: RowView, index: number, form: Form): Html {
  const state = untickedBy ? "disabled" : isTicked(form, index) && "checked";
  return html`<label><input type="checkbox" name="${tickName(index)}" ${state}><span>${visible(item)}${untickedBy && html` <em>Left out by ${untickedBy}</em>`}</span></label>`;
}

function argumentColumns(rows: RowView[]): Column[] {
  const names = new Set(rows.flatMap(({ input }) => Object.keys(Object(input))));
  if (names.size === 0 || names.size > MAX_ARGUMENT_COLUMNS)
    return [{ heading: "Arguments", cell: ({ input }) => valueList(input) }];
  let room = UNWRAPPED_CHARS;
  return [...names].map((name) => {
    const textOf = ({ input }: RowView): string =>
      Object.hasOwn(Object(input), name) ? showValue(Object(input)[name]) : "";
    const width = Math.max(...rows.map((row) => textOf(row).length));
    const isShort = width <= Math.min(room, UNWRAPPED_CHARS / 2);
    if (isShort) room -= width;
    return {
      heading: visible(name),
      cell: (row) => (textOf(row) ? html`<code>${textOf(row)}</code>` : html`<em>not given</em>`),
      isShort,
    };
  });
}

function furtherColumns(rows: RowView[], sharedSummary: string | undefined): Column[] {
  const received: Column = {
    heading: "Which the tool receives as",
    cell: ({ transformed }) => (transformed === undefined ? undefined : valueList(transformed)),
  };
  const textsOf = ({ preview = {} }: RowView): string[] =>
    [sharedSummary ? undefined : preview.summary, preview.text].flatMap((text) => text || []);
  const hasChange = ({ preview = {} }: RowView): boolean => (preview.before ?? preview.after) !== undefined;
  const previewed: Column = {
    heading: "Preview",
    cell: (row) =>
      html`${textsOf(row).map(quote)}${hasChange(row) && showDiff(row.preview?.before ?? "", row.preview?.after ?? "", rows.length)}`,
  };
  return [
    ...(rows.some(({ transformed }) => transformed !== undefined) ? [received] : []),
    ...(rows.some((row) => hasChange(row) || textsOf(row).length > 0) ? [previewed] : []),
  ];
}

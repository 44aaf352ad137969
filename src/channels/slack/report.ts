import { titleOfRun } from "../../approvals/wording.ts";
import { outputText, type RunView } from "../../records/view.ts";
import { listed, listedTallies, listedWrites } from "../outline.ts";
import {
  bold,
  clip,
  line,
  type Message,
  notification,
  type Paragraph,
  pieces,
  richText,
  sizeOf,
} from "./blocks.ts";

const PIECE_SIZE = 10_000;
/** Too small for two pieces of one text, which would put a line break between them. */
const MESSAGE_SIZE = PIECE_SIZE + 100;
/** Beyond this, an answer would bury its thread. */
const MAX_PIECES = 10;
const ITEM_SIZE = 600;

export function reportMessages(run: RunView): Message[] {
  const { id, status, reason, report } = run;
  const output = outputText(run);
  const title = titleOfRun(run);
  const where = `GET /v1/runs/${id} has it all.`;
  const call = ({ tool, input }: { tool: string; input: unknown }): string =>
    `${tool} ${clip(JSON.stringify(input), ITEM_SIZE / 2)}`;
  const tallies = listedTallies(report);
  const isAnswer = status === "succeeded" && output && tallies.length === 0;
  // The reason is above already.
  const needs = report.needsYou.filter(({ message }) => message !== reason);
  const paragraphs = [
    ...(isAnswer ? [] : [line(bold(title))]),
    ...prose(reason ?? "", where),
    ...section("Items", tallies),
    ...prose(output, where),
    ...section(
      "Done",
      listedWrites(report.done, (each) =>
        each.approvedBy.length > 0
          ? `${call(each)}, approved by ${each.approvedBy.join(" and ")}`
          : call(each),
      ),
    ),
    ...section(
      "May have happened",
      listed(report.uncertain, (each) => `${call(each)}, operation id ${each.operationId}: ${each.cause}`),
    ),
    ...section(
      "Needs a person",
      listed(needs, ({ message }) => message),
    ),
    ...section(
      "Checks",
      report.checks.map((check) => `${check.name}: ${check.status}`),
    ),
    line(`Run ${id}`),
  ];
  return pack(isAnswer ? output : [title, reason ?? tallies[0]].filter(Boolean).join(": "), paragraphs);
}

export const alertMessages = (text: string): Message[] => pack(text, prose(text, "The log has it all."));

function prose(text: string, where: string): Paragraph[] {
  const all = [...pieces(text, PIECE_SIZE)];
  const left = all.slice(MAX_PIECES).join("").length;
  return [
    ...all.slice(0, MAX_PIECES).map((piece) => line(piece)),
    ...(left > 0 ? [line(bold(`${left} more characters are left out. ${where}`))] : []),
  ];
}

const section = (label: string, items: string[]): Paragraph[] =>
  items.length > 0 ? [line(bold(label)), ...items.map((item) => line(`• ${clip(item, ITEM_SIZE)}`))] : [];

/** As few messages as hold the paragraphs. */
function pack(summary: string, paragraphs: Paragraph[]): Message[] {
  const groups: Paragraph[][] = [];
  for (const paragraph of paragraphs) {
    const last = groups.at(-1);
    if (last && sizeOf([...last, paragraph]) <= MESSAGE_SIZE) last.push(paragraph);
    else groups.push([paragraph]);
  }
  return groups.map((group, index) => ({
    text: index === 0 ? notification(summary) : `Part ${index + 1} of ${groups.length}`,
    blocks: [richText(group)],
  }));
}

import { isUtf8 } from "node:buffer";
import { parse } from "csv-parse/sync";
import { CURRENCY, DATES, type Notation, NUMBERS } from "./notation.ts";

/** Needed only for a file whose own cells leave it open. */
export interface Format {
  numbers?: keyof typeof NUMBERS;
  dates?: keyof typeof DATES;
}

export interface Row {
  date: string;
  metric: string;
  definition: string;
  value: string;
}

type Line = Row & { line: number };

const COLUMNS = ["date", "metric", "definition", "value"];
const DELIMITERS = [",", ";", "\t", "|"];

/** Reads CSV as spreadsheets save it. Where it would have to guess, it throws, and names the line. */
export function readCsv(bytes: Uint8Array, format: Format = {}): Row[] {
  // Without `stream`, some versions of Node read Windows-1252 as Latin-1, and lose the euro sign.
  const lines = linesOf(new TextDecoder(encodingOf(bytes)).decode(bytes, { stream: true }));
  const currencies = new Set(lines.flatMap(({ value }) => CURRENCY.exec(value) ?? []));
  if (currencies.size > 1) throw new Error(`It mixes currencies: ${[...currencies].join(", ")}.`);
  const readDate = notationOf(lines, "date", DATES, "dates", format);
  const readNumber = notationOf(lines, "value", NUMBERS, "numbers", format);
  return lines.map(({ line, date, metric, definition, value }) => {
    if (!metric || !definition) throw new Error(`Line ${line} needs a metric and its definition.`);
    return { date: readDate(date), metric, definition, value: readNumber(value) };
  });
}

function encodingOf(bytes: Uint8Array): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "utf-16le";
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return "utf-16be";
  return isUtf8(bytes) ? "utf-8" : "windows-1252";
}

/** The header shows the delimiter. What stands above it, such as a title or a `sep=` line, is passed over. */
function linesOf(text: string): Line[] {
  for (const [index, header] of text.split(/\r\n|\r|\n/).entries()) {
    for (const delimiter of DELIMITERS) {
      const names = header.split(delimiter).map((name) => name.replaceAll('"', "").trim().toLowerCase());
      if (!COLUMNS.every((name) => names.includes(name))) continue;
      const twice = COLUMNS.find((name) => names.indexOf(name) !== names.lastIndexOf(name));
      if (twice) throw new Error(`It has two columns named ${twice}.`);
      return linesBelow(text, index + 1, delimiter, names);
    }
  }
  throw new Error(`No line names the columns ${COLUMNS.join(", ")}.`);
}

function linesBelow(text: string, headerLine: number, delimiter: string, names: string[]): Line[] {
  const lines: Line[] = [];
  parse(text.replace(/\r\n?/g, "\n"), {
    delimiter,
    from_line: headerLine + 1,
    trim: true,
    relax_quotes: true,
    relax_column_count: true,
    on_record(record: string[], { lines: line }) {
      const cells = record.map((cell) => cell.normalize().replace(/\s+/g, " ").trim());
      const [date = "", metric = "", definition = "", value = ""] = COLUMNS.map(
        (name) => cells[names.indexOf(name)],
      );
      const isTotal = !/\d/.test(date) && /^(grand )?total:?$/i.test(cells.find(Boolean) ?? "");
      if (isTotal || !cells.some(Boolean)) return null;
      // An unquoted 1,200.10 must not be read as 1.
      if (cells.slice(names.findLastIndex(Boolean) + 1).some(Boolean))
        throw new Error(`Line ${line} has more cells than the header. Quote a value that holds a delimiter.`);
      lines.push({ line, date, metric, definition, value });
      return null;
    },
  });
  return lines;
}

/** One notation must fit the whole column. If two do and they disagree, the file is ambiguous. */
function notationOf(
  lines: Line[],
  column: "date" | "value",
  notations: Record<string, Notation>,
  option: keyof Format,
  format: Format,
): (text: string) => string {
  const where = (line: Line): string => `Line ${line.line}: the ${column} "${line[column]}"`;
  let fitting = Object.entries(notations).filter(([name]) => name === (format[option] ?? name));
  for (const line of lines) {
    // A spreadsheet saves what the cell shows, so the digits that 1.23E+07 hides are gone.
    if (/\dE[-+]\d+$/i.test(line[column]))
      throw new Error(`${where(line)} may be rounded. Save the column as plain numbers.`);
    const names = fitting.map(([name]) => name).join(" or ");
    fitting = fitting.filter(([, read]) => read(line[column]) !== undefined);
    if (fitting.length === 0) throw new Error(`${where(line)} can't be read as ${names}.`);
  }
  const readings = (text: string): string[] => [...new Set(fitting.flatMap(([, read]) => read(text) ?? []))];
  const open = lines.find((line) => readings(line[column]).length > 1);
  if (open) {
    const choices = fitting.map(([name]) => `"${name}"`).join(" or ");
    throw new Error(`${where(open)} is ambiguous. Set the source's "${option}" to ${choices}.`);
  }
  return (text) => String(readings(text)[0]);
}

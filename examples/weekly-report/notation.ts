/** Reads a cell in one notation. It gives nothing if the cell is not written that way. */
export type Notation = (text: string) => string | undefined;

export const CURRENCY = /\p{Sc}|\b(?:EUR|USD|GBP|CHF)\b/u;

const number =
  (point: string, grouping: string): Notation =>
  (text) => {
    const signed = text
      .replace(CURRENCY, "")
      .replace("−", "-")
      .trim()
      .replace(/^\((.*)\)$|^(.*)-$/, "-$1$2");
    const whole = `\\d*|[1-9]\\d{0,2}(?:[${grouping} '’]\\d{3})+`;
    const match = new RegExp(`^([-+]?) ?(${whole})(?:[${point}](\\d+))? ?$`).exec(signed);
    if (!match || !/\d/.test(signed)) return undefined;
    const [, sign, digits = "", fraction = "0"] = match;
    return `${sign}${digits.replace(/\D/g, "") || "0"}.${fraction}`;
  };

/** Each gives a plain decimal, such as "-1200.5". */
export const NUMBERS = { "1,234.5": number(".", ","), "1.234,5": number(",", ".") };

const TIME = /[T ]\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?$/i;
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const EVERYWHERE = [
  /^(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)$/,
  /^(?<day>\d\d?)\.(?<month>\d\d?)\.(?<year>\d{4}|\d\d)$/,
  /^(?<day>\d\d?)[- ](?<month>[a-z]{3})[a-z]*[- ](?<year>\d{4}|\d\d)$/,
  /^(?<month>[a-z]{3})[a-z]* (?<day>\d\d?), (?<year>\d{4})$/,
];

const date =
  (local: RegExp): Notation =>
  (text) => {
    const bare = text.replace(TIME, "").toLowerCase();
    const {
      year = "",
      month = "",
      day = "",
    } = [...EVERYWHERE, local].map((form) => form.exec(bare)).find(Boolean)?.groups ?? {};
    const monthNumber = String(MONTHS.indexOf(month) + 1 || month);
    const iso = `${year.padStart(4, "20")}-${monthNumber.padStart(2, "0")}-${day.padStart(2, "0")}`;
    // A Date would take 30 February for a day in March.
    return new Date(iso).toJSON()?.startsWith(iso) ? iso : undefined;
  };

/** Each gives an ISO date. */
export const DATES = {
  "day/month": date(/^(?<day>\d\d?)[-/](?<month>\d\d?)[-/](?<year>\d{4}|\d\d)$/),
  "month/day": date(/^(?<month>\d\d?)[-/](?<day>\d\d?)[-/](?<year>\d{4}|\d\d)$/),
};

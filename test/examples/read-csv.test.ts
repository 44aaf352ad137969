import { expect, test } from "vitest";
import { readCsv } from "../../examples/weekly-report/read-csv.ts";

const HEADER = "date,metric,definition,value\n";
const PLAIN = `${HEADER}2027-01-13,Café,in €,1200.5\n2027-01-11,Café,in €,-3\n`;
const GERMAN = "date;metric;definition;value\n13.01.2027;Café;in €;1.200,5\n11.01.2027;Café;in €;-3\n";
const ROWS = [
  { date: "2027-01-13", metric: "Café", definition: "in €", value: "1200.5" },
  { date: "2027-01-11", metric: "Café", definition: "in €", value: "-3.0" },
];
const read = (data, format = {}) => readCsv(Buffer.from(data), format);
const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");

test.for([
  ["nothing special", PLAIN],
  ["a BOM and CRLF", `\ufeff${PLAIN.replaceAll("\n", "\r\n")}`],
  ["CR alone", PLAIN.replaceAll("\n", "\r")],
  ["semicolons and decimal commas", GERMAN],
  ["a sep= line", `sep=;\r\n${GERMAN}`],
  ["quoted thousands", PLAIN.replace("1200.5", '"1,200.5"')],
  ["spaces for thousands", GERMAN.replace("1.200", "1\u202f200")],
  ["accounting cells", PLAIN.replace("1200.5", '" €1,200.5 "').replace(",-3", ",(€3)")],
  ["UTF-16 and tabs", utf16(PLAIN.replaceAll(",", "\t"))],
  ["big-endian UTF-16", utf16(PLAIN).swap16()],
  ["Windows-1252", Buffer.from(PLAIN.replaceAll("€", "\x80"), "latin1")],
  ["trailing blank rows", `${PLAIN},,,\n\n,,,\n`],
  ["a title and a total", `Sales,,,\n\n${PLAIN}Total,,,1197.5\n`],
  ["a header in capitals, with spaces", PLAIN.replace(HEADER, '" Date ", METRIC ,Definition , Value\n')],
  ["the month first", PLAIN.replace(/2027-01-(\d\d)/g, "1/$1/27")],
  ["the day first", PLAIN.replace(/2027-01-(\d\d)/g, "$1/01/2027 00:00")],
])("a file with %s gives the same rows", ([, data]) => {
  expect(read(data)).toEqual(ROWS);
});

test.for([
  ['2027-01-11,A,b,"1,234"', /Line 2: the value "1,234" is ambiguous.*"numbers"/],
  ["01/02/2027,A,b,1", /Line 2: the date "01\/02\/2027" is ambiguous.*"dates"/],
  ['2027-01-11,A,b,1.5\n2027-01-11,A,b,"1,5"', /Line 3: the value "1,5" can't be read as 1,234.5/],
  ["2027-01-11,A,b,1,200.10", /Line 2 has more cells/],
  ["2027-02-30,A,b,1", /Line 2: the date "2027-02-30"/],
  ["2027-01-11,A,b,", /Line 2: the value ""/],
  ["2027-01-11,A,b,1.23E+07", /Line 2.*may be rounded/],
  ["2027-01-11,A,b,$1\n2027-01-11,A,b,€1", /mixes currencies/],
])("%j is refused with its cause", ([rows, cause]) => {
  expect(() => read(HEADER + rows)).toThrow(cause);
});

test("a source's format settles what its file leaves open", () => {
  const file = `${HEADER}01/02/2027,A,b,1.234`;
  expect(read(file, { numbers: "1.234,5", dates: "day/month" })).toMatchObject([
    { date: "2027-02-01", value: "1234.0" },
  ]);
  expect(read(file, { numbers: "1,234.5", dates: "month/day" })).toMatchObject([
    { date: "2027-01-02", value: "1.234" },
  ]);
});

import { html, raw } from "hono/html";
import { shorten, visible } from "../../util/text.ts";
import type { Mail } from "../channel.ts";

/** What a mail says. Only `quotes` may hold text from a payload, a model or a tool. */
export interface Letter {
  subject: string;
  title: string;
  lead: string;
  button?: { label: string; url: string };
  code?: string;
  /** Those without text are left out. */
  quotes: Quote[];
  footer: string;
  /** A lesser link, at the very end. */
  more?: { label: string; url: string };
}

export interface Quote {
  heading: string;
  text: string | null | undefined;
  /** Set in a fixed-width font. */
  exact?: boolean;
}

type Shown = Omit<Quote, "text"> & { lines: string[] };

/** Gmail clips a mail at about 100 KB. */
const MAX_QUOTE_CHARS = 8000;

export function render(letter: Letter): Pick<Mail, "subject" | "text" | "html"> {
  const quotes = letter.quotes.flatMap(({ text, ...quote }): Shown[] => {
    if (!text?.trim()) return [];
    const heading = text.length > MAX_QUOTE_CHARS ? `${quote.heading} (shortened)` : quote.heading;
    const safe = unlink(visible(shorten(text, MAX_QUOTE_CHARS).toWellFormed().replaceAll("\r\n", "\n")));
    return [{ ...quote, heading, lines: safe.trim().split("\n") }];
  });
  return { subject: letter.subject, text: asText(letter, quotes), html: asHtml(letter, quotes) };
}

/** Mail clients make a link of whatever looks like a web address, and that could pass for ours. */
function unlink(text: string): string {
  const isHost = (part: string): boolean => /^:\/\/|^www\.|\.\p{L}{2,}(:\d+)?[/?#]$/iu.test(part);
  return text
    .replace(/(:\/\/)?[\p{L}\p{N}.-]+(:\d+)?[/?#]?/gu, (part) =>
      isHost(part) ? part.replaceAll(".", "[.]") : part,
    )
    .replaceAll("://", "[:]//");
}

function asText({ title, lead, button, code, footer, more }: Letter, quotes: Shown[]): string {
  const paragraphs = [
    title,
    lead,
    button && `${button.label}:\n${button.url}`,
    code,
    ...quotes.map(({ heading, lines }) => [`${heading}:`, ...lines.map((line) => `> ${line}`)].join("\n")),
    footer,
    more && `${more.label}:\n${more.url}`,
  ];
  return `${paragraphs.filter(Boolean).join("\n\n")}\n`;
}

const SANS = "font-family:-apple-system,'Segoe UI',Roboto,Helvetica,Arial,sans-serif";
const MONO = "font-family:Menlo,Consolas,monospace";
const DARK = `@media (prefers-color-scheme: dark) {
.page { background: #12151a !important; } .card { background: #1c2129 !important; color: #e8ebf0 !important; }
.quote { background: #272e39 !important; border-color: #566070 !important; } .soft { color: #a3adbb !important; } }`;

// Tables, inline styles and <br>, since Outlook knows little else and some clients drop <style>.
function asHtml({ title, lead, button, code, footer, more }: Letter, quotes: Shown[]): string {
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta name="format-detection" content="telephone=no, date=no, address=no, email=no">
<title>${title}</title>
<style>${raw(DARK)}</style>
</head>
<body class="page" style="margin:0;padding:16px 8px;background:#f3f5f8">
<!--[if mso]><table role="presentation" align="center" width="600"><tr><td><![endif]-->
<table role="presentation" align="center" width="100%" cellpadding="0" cellspacing="0" style="max-width:600px;table-layout:fixed">
<tr><td class="card" style="padding:24px;border-radius:12px;background:#ffffff;color:#1b2028;${SANS};font-size:16px;line-height:1.5;word-break:break-word">
<h1 style="margin:0 0 8px;font-size:22px;line-height:1.25">${title}</h1>
<p style="margin:0">${lead}</p>
${
  button &&
  html`<table role="presentation" cellpadding="0" cellspacing="0" style="margin-top:20px"><tr>
<td bgcolor="#14683f" style="border-radius:8px;mso-padding-alt:12px 24px"><a href="${button.url}" style="display:block;padding:12px 24px;color:#ffffff;${SANS};font-size:16px;font-weight:600;text-decoration:none">${button.label}</a></td>
</tr></table>`
}
${code && html`<p style="margin:20px 0 0;${MONO};font-size:32px;font-weight:600;letter-spacing:6px">${code}</p>`}
${quotes.map(
  ({ heading, lines, exact }) => html`<h2 style="margin:24px 0 6px;font-size:14px">${heading}</h2>
<div class="quote" style="padding:10px 12px;border-left:3px solid #c3cad5;background:#f3f5f8;white-space:pre-wrap;${exact ? `${MONO};font-size:14px` : "font-size:15px"}">${lines.map((line, index) => html`${index > 0 && raw("<br>")}${line}`)}</div>
`,
)}
<p class="soft" style="margin:24px 0 0;color:#566070;font-size:13px">${footer}</p>
${more && html`<p style="margin:8px 0 0;font-size:13px"><a class="soft" href="${more.url}" style="color:#566070">${more.label}</a></p>`}
</td></tr>
</table>
<!--[if mso]></td></tr></table><![endif]-->
</body>
</html>`.toString();
}

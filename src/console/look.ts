import { ApiError, type Client } from "../http/client.ts";
import type { Html } from "../http/page.ts";
import type { Form } from "../http/review/fields.ts";
import type { Actor } from "../people/tokens.ts";
import type { Runtime } from "../runtime.ts";
import { Refusal } from "../util/refusal.ts";
import type { Notice } from "./notices.ts";

export type Query = Record<string, string | number | null | undefined>;

/** One request from someone who is signed in. */
export interface Look {
  /** For the clock and the tools' schemas. Whatever is stored is read and changed through `api`. */
  rt: Runtime;
  api: Client;
  actor: Actor;
  /** Whether controls are shown. The API decides what they may do. */
  canOperate: boolean;
  /** What the path's `:id` stands for. */
  id: string;
  query: Form;
  form: Form;
  /** Why the form that was sent changed nothing. */
  problem?: string;
  href(path: string, query?: Query): string;
}

export type Section = "Inbox" | "Runs" | "Agents" | "Charts" | "Lessons" | "Audit";

export interface Screen {
  title: string;
  section?: Section;
  body: Html;
  /** Set if the page keeps itself up to date. It asks less often while this stays the same. */
  live?: unknown;
  status?: number;
}

export type Page = (look: Look) => Promise<Screen>;
/** It resolves to a page, or to the address to go on to. */
export type Handler = (look: Look) => Promise<Screen | string>;

export const hrefUnder =
  ({ publicUrl }: Runtime): Look["href"] =>
  (path, query = {}) => {
    const given = Object.entries(query).flatMap(([key, value]) => (value ? [[key, String(value)]] : []));
    const search = given.length > 0 ? `?${new URLSearchParams(given)}` : "";
    return `${new URL(publicUrl).pathname.replace(/\/$/, "")}${path}${search}`;
  };

export const after = ({ href }: Look, did: Notice, path: string, run?: string): string =>
  href(path, { did, run });

export const isRefusal = (error: unknown): error is ApiError | Refusal =>
  error instanceof ApiError || error instanceof Refusal;

/** If `act` is refused, `page` comes back with the reason and with the form as it was filled in. */
export const submit =
  (page: Page, act: Handler): Handler =>
  async (look) => {
    try {
      return await act(look);
    } catch (error) {
      if (!isRefusal(error) || error.status === 401) throw error;
      return { ...(await page({ ...look, problem: error.message })), status: error.status };
    }
  };

/** For a page that is nothing but controls. */
export function checkOperates({ canOperate, actor }: Look): void {
  if (!canOperate) throw new Refusal("forbidden", `The token "${actor.name}" can look, and change nothing.`);
}

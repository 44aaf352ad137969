import { z } from "zod";
import { options } from "../../definitions/check.ts";
import { type Fields, hasSecret, headerOptions } from "./credentials.ts";

export interface HostOptions {
  /** Such as "api.example.com", which means HTTPS on port 443, or "http://localhost:8080". */
  host: string;
  /** Added to each request to this host, and to no other. */
  headers?: Fields;
  /** Whether its answers must not get out. True by default if a header holds a secret. */
  private?: boolean;
}

export interface Host {
  origin: string;
  headers: Fields;
  private: boolean;
}

/** A blob: URL has the origin of the URL inside it, so the origin alone does not settle this. */
const isPlainHttp = ({ protocol, username, password }: URL): boolean =>
  /^https?:$/.test(protocol) && !username && !password;

export function httpUrl(text: string, base?: URL): URL | undefined {
  const url = URL.parse(text, base);
  return url && isPlainHttp(url) ? url : undefined;
}

const origin = z.string().transform((text, issues) => {
  const url = httpUrl(text.includes("://") ? text : `https://${text}`);
  if (url && url.href === `${url.origin}/` && !text.includes("*")) return url.origin;
  issues.addIssue('write one host, such as "api.example.com", with no path, wildcard or password.');
  return z.NEVER;
});

export const hostOption = z
  .preprocess(
    (given) => (typeof given === "string" ? { host: given } : given),
    options({ host: origin, headers: headerOptions, private: z.boolean().optional() }),
  )
  .transform(
    ({ host, headers, private: stated }): Host => ({
      origin: host,
      headers,
      private: stated ?? hasSecret(headers),
    }),
  );

export interface Target {
  url: URL;
  host: Host;
}

/** The scheme, the name and the port must all be a listed host's. Send to the parsed URL, which is what was checked. */
export function findTarget(hosts: readonly Host[], text: string, base?: URL): Target | undefined {
  const url = httpUrl(text, base);
  const host = hosts.find((each) => each.origin === url?.origin);
  return url && host && { url, host };
}

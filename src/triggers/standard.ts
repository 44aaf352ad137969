import { decodeBase64 } from "hono/utils/encode";
import { type Bytes, filledIn, type Sender, textField } from "./sender.ts";
import { base64Mac, checkSignature, inSeconds, timeProblem } from "./signature.ts";

const keyOf = (secret: string): Bytes => decodeBase64(secret.replace(/^whsec_/, ""));

const signature = async (id: string, time: string, body: Bytes, secret: string): Promise<string> =>
  `v1,${await base64Mac(keyOf(secret), body, `${id}.${time}.`)}`;

const header = (headers: Headers, part: string): string =>
  headers.get(`webhook-${part}`) ?? headers.get(`svix-${part}`) ?? "";

/** Standard Webhooks and Svix differ only in the names of their headers. Each takes the other's too. */
const withHeaders = (prefix: string) =>
  ({
    secretProblem(secret) {
      try {
        return keyOf(secret).length > 0 ? undefined : "it is empty after whsec_.";
      } catch {
        return "a Standard Webhooks secret is whsec_ and then base64. Copy it from the sender.";
      }
    },

    async verify({ headers, body }, secret, now) {
      const [id, time] = [header(headers, "id"), header(headers, "timestamp")];
      if (!id) return `${prefix}-id is missing.`;
      const given = header(headers, "signature").split(" ").filter(Boolean);
      return (
        timeProblem(`${prefix}-timestamp`, time, now) ??
        checkSignature(`${prefix}-signature`, given, await signature(id, time, body, secret))
      );
    },

    describe: (payload, headers) => ({
      id: header(headers, "id"),
      idIsSigned: true,
      topic: textField(payload, "type") ?? textField(payload, "event_type"),
    }),

    compose: (payload, { topic }) => JSON.stringify(filledIn(payload, { type: topic }, {})),

    sign: async (body, secret, { id }, now): Promise<Record<string, string>> => ({
      [`${prefix}-id`]: id,
      [`${prefix}-timestamp`]: inSeconds(now),
      [`${prefix}-signature`]: await signature(id, inSeconds(now), body, secret),
    }),
  }) satisfies Sender;

export const standard = withHeaders("webhook");
export const svix = withHeaders("svix");

import { z } from "zod";
import { type Secret, secretOptions } from "../../boundaries/secrets.ts";
import { classifyHttp } from "../../calls/tool-error.ts";
import { type Capability, capability } from "../../capabilities/capability.ts";
import { checkOptions, checkUnique, name as nameOption, options } from "../../definitions/check.ts";
import { type AnyContext, type ToolOptions, tool } from "../../definitions/tool.ts";
import type { Duration } from "../../util/duration.ts";
import { MB } from "../../util/text.ts";
import { findTarget, type HostOptions, hostOption } from "./hosts.ts";
import { type Asked, listOf, notListed, read, write } from "./requests.ts";

type Rule<Context> = ToolOptions<Asked, Context>["approval"];

export interface HttpOptions<Context> {
  hosts: readonly (string | HostOptions)[];
  /** Added to the agent's, for the hosts' headers. */
  secrets?: Record<string, Secret<Context>>;
  /** "http" by default. The tools are <name>_read and <name>_write. */
  name?: string;
  /** `false` leaves the write tool out. */
  write?: boolean;
  /** For the write tool, as in `tool`. */
  approval?: Rule<Context>;
  /** For a call with all of its redirects. 30 seconds by default. */
  timeout?: Duration;
  /** For an answer's body. 2 MB by default, and 16 at most. */
  maxBytes?: number;
}

const httpOptions = options({
  hosts: z.array(hostOption, "list the hosts that the agent may reach.").min(1),
  secrets: secretOptions,
  name: nameOption.default("http"),
  write: z.boolean().default(true),
  approval: z.custom<Rule<unknown>>().optional(),
  timeout: z.custom<Duration>().default("30s"),
  maxBytes: z
    .int()
    .min(1)
    .max(16 * MB)
    .default(2 * MB),
});

// A list of what may be set, since no list of what may not is complete: some headers change the host
// or the method, and Range could cut a secret into parts that are not recognised.
const value = z.string().max(1000).optional();
const request = {
  url: z.string().max(8000),
  headers: z
    .strictObject({
      accept: value,
      "accept-language": value,
      "content-type": value,
      "if-match": value,
      "if-none-match": value,
    })
    .optional(),
};

/** Lets an agent make requests to the listed hosts, and to no others. */
export function http<Context = AnyContext>(given: HttpOptions<Context>): Capability<Context> {
  const { name, secrets, approval, timeout, ...policy } = checkOptions("http", httpOptions, given);
  const { hosts } = policy;
  checkUnique(
    `${name}: the host`,
    hosts.map(({ origin }) => origin),
  );
  const where = `Only at: ${listOf(hosts)}. Credentials are added for you.`;
  const both = {
    timeout,
    outbound: true,
    untrusted: true,
    allow: ({ url }: Asked) => findTarget(hosts, url) !== undefined || notListed(hosts),
  };

  const reading = tool<Asked, unknown>({
    ...both,
    name: `${name}_read`,
    description: `Fetch a URL. ${where}`,
    effect: "read",
    // Each host that answers brings its own mark.
    private: false,
    input: z.object({ ...request, method: z.enum(["GET", "HEAD"]).default("GET") }),
    run: (asked, call) => read(policy, asked, call),
  });

  const writing = tool<Asked, unknown>({
    ...both,
    name: `${name}_write`,
    description: `Send a request that changes something. ${where}`,
    approval,
    private: hosts.some((host) => host.private),
    input: z.object({
      ...request,
      method: z.enum(["POST", "PUT", "PATCH", "DELETE"]),
      body: z.string().max(MB).optional().describe("JSON, unless content-type says otherwise."),
    }),
    run: (asked, call) => write(policy, asked, call),
    classify: classifyHttp,
  });

  return capability<Context>({ name, secrets, tools: policy.write ? [reading, writing] : [reading] });
}

import { redactor } from "../../src/boundaries/redact.ts";
import { encodeRequest } from "../../src/telemetry/otlp.ts";
import { post } from "../../src/telemetry/post.ts";
import { headerSecrets } from "../../src/telemetry/settings.ts";
import { describeError } from "../../src/util/text.ts";
import { type Check, type Finding, fail, ok, type Setup } from "./check.ts";

const ADVICE =
  "Check that OTEL_EXPORTER_OTLP_ENDPOINT takes OTLP as JSON over HTTP, and OTEL_EXPORTER_OTLP_HEADERS.";

/** Posts a request with no spans in it. */
export function telemetryChecks({ settings: { telemetry } }: Setup): Check[] {
  if (!telemetry) return [];
  const run = async (): Promise<Finding> => {
    const problem = await post(telemetry, encodeRequest(telemetry.resource, [])).catch(describeError);
    if (problem) return fail(`${redactor(headerSecrets(telemetry))(problem).replace(/\.$/, "")}. ${ADVICE}`);
    const { origin, pathname } = new URL(telemetry.url);
    return ok(`${origin}${pathname} takes traces. They hold ${telemetry.withContent ? "" : "no "}content.`);
  };
  return [{ name: "traces", run, onError: fail(ADVICE) }];
}

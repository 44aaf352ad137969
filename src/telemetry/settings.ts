import { type Env, SetupError } from "../definitions/setup-error.ts";

export interface TelemetrySettings {
  /** Where spans are posted. */
  url: string;
  headers: Record<string, string>;
  resource: Record<string, string>;
  withContent: boolean;
}

const PREFIX = "OTEL_EXPORTER_OTLP";

/** Reads OpenTelemetry's own variables. With no endpoint there is no export. */
export function readTelemetry(env: Env): TelemetrySettings | undefined {
  if (/^true$/i.test(env.OTEL_SDK_DISABLED ?? "") || !/otlp/i.test(env.OTEL_TRACES_EXPORTER ?? "otlp"))
    return undefined;
  const url = endpoint(env);
  if (!url) return undefined;
  if (env[nameOf(env, "PROTOCOL")] === "grpc") {
    throw new SetupError(
      `Traces go over HTTP, not gRPC. Set ${PREFIX}_TRACES_PROTOCOL=http/json and the collector's HTTP port (usually 4318), or OTEL_TRACES_EXPORTER=none.`,
    );
  }
  const resource = pairs(env, "OTEL_RESOURCE_ATTRIBUTES");
  if (env.OTEL_SERVICE_NAME) resource["service.name"] = env.OTEL_SERVICE_NAME;
  const capture = env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT ?? "";
  return {
    url,
    headers: headers(env),
    resource,
    withContent: /^(true|span_only|span_and_event)$/i.test(capture),
  };
}

/** What the headers carry, whole and without a scheme such as "Bearer". */
export const headerSecrets = (settings?: TelemetrySettings): string[] =>
  Object.values(settings?.headers ?? {}).flatMap((value) => [value, value.replace(/^\w+ /, "")]);

/** The variable for traces wins over the one for all signals. */
const nameOf = (env: Env, setting: string): string =>
  env[`${PREFIX}_TRACES_${setting}`] ? `${PREFIX}_TRACES_${setting}` : `${PREFIX}_${setting}`;

function endpoint(env: Env): string | undefined {
  const name = nameOf(env, "ENDPOINT");
  if (!env[name]) return undefined;
  const url = URL.parse(env[name]);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new SetupError(
      `${name} must be an http or https URL with no user or password. Credentials go in ${PREFIX}_HEADERS.`,
    );
  }
  if (name === `${PREFIX}_ENDPOINT`) url.pathname = url.pathname.replace(/\/*$/, "/v1/traces");
  return url.href;
}

function headers(env: Env): Record<string, string> {
  const name = nameOf(env, "HEADERS");
  const given = pairs(env, name);
  try {
    return Object.fromEntries(new Headers(given));
  } catch {
    // The error would quote the value.
    throw new SetupError(`${name} holds a character that no HTTP header can have.`);
  }
}

function pairs(env: Env, name: string): Record<string, string> {
  const listed = (env[name] ?? "").split(",").filter((pair) => pair.trim());
  const wrong = (): SetupError =>
    new SetupError(
      `${name} must be a list such as "a=1,b=2", with any "," or "%" in a value percent-encoded.`,
    );
  return Object.fromEntries(
    listed.map((pair) => {
      const [, key, value] = /^\s*([^=\s]+)\s*=(.*)$/s.exec(pair) ?? [];
      if (key === undefined || value === undefined) throw wrong();
      try {
        return [decodeURIComponent(key), decodeURIComponent(value.trim())];
      } catch {
        throw wrong();
      }
    }),
  );
}

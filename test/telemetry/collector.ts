import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { agent, defineApp } from "belay-agents";
import { scriptedModel, testApp } from "belay-agents/testing";
import { onTestFinished } from "vitest";

const plain = (value) =>
  value.arrayValue?.values.map(plain) ?? (value.intValue ? Number(value.intValue) : Object.values(value)[0]);
export const flat = (attributes) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, plain(value)]));

/** Keeps what it takes. `answer` gives [status, body, headers] for a request, or nothing to take it. */
export async function startCollector(answer = (_count) => undefined) {
  const collector = { requests: [], spans: [], env: {} };
  const server = createServer(async (request, response) => {
    const body = await json(request);
    collector.requests.push({ url: request.url, headers: request.headers, body });
    const [status, reply = {}, headers] = (await answer(collector.requests.length)) ?? [200];
    const { spans } = body.resourceSpans[0].scopeSpans[0];
    if (status === 200) collector.spans.push(...spans.map((span) => ({ ...span, ...flat(span.attributes) })));
    response.writeHead(status, headers).end(JSON.stringify(reply));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  collector.env.OTEL_EXPORTER_OTLP_ENDPOINT = `http://127.0.0.1:${server.address().port}`;
  return collector;
}

export async function traced(env, { script = ["Done."], more = [], redact = undefined, ...options } = {}) {
  const model = scriptedModel(script, { price: { input: 1, output: 1 } });
  const agents = [agent({ name: "clerk", model, instructions: "Help.", ...options }), ...more];
  const app = await testApp({ ...defineApp({ name: "shop", agents }), redact }, { env });
  onTestFinished(app.close);
  return app;
}

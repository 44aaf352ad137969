/** What passes between an app and Inngest, while `isOn`. */
export const traffic = { isOn: false, bytes: 0, steps: new Set<string>() };

function noteSteps(ops: { id: string; op: string }[]): void {
  for (const { id, op } of ops) if (op !== "RunComplete" && op !== "None") traffic.steps.add(id);
}

const send = globalThis.fetch;
globalThis.fetch = (url, init) => {
  if (traffic.isOn && String(url).includes("/checkpoint/")) noteSteps(JSON.parse(String(init?.body)).steps);
  return send(url, init);
};

export function counted(
  handle: (request: Request) => Promise<Response>,
): (request: Request) => Promise<Response> {
  return async (request) => {
    if (!traffic.isOn || !request.url.includes("/api/inngest")) return handle(request);
    traffic.bytes += (await request.clone().arrayBuffer()).byteLength;
    const response = await handle(request);
    if (response.status === 206) noteSteps(await response.clone().json());
    return response;
  };
}

export async function countTraffic(work: () => Promise<unknown>): Promise<{ bytes: number; steps: number }> {
  Object.assign(traffic, { isOn: true, bytes: 0, steps: new Set() });
  await work();
  // The last request's reply comes after the job's answer.
  await new Promise((resolve) => setTimeout(resolve, 500));
  traffic.isOn = false;
  return { bytes: traffic.bytes, steps: traffic.steps.size };
}

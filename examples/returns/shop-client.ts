export interface Order {
  id: string;
  item: string;
  totalUsd: number;
  refundedUsd: number;
  labels: number;
  deliveredDaysAgo: number;
}

export interface Policy {
  returnWithinDays: number;
  terms: string;
}

/** Calls the shop at `SHOP_URL`. An error carries its HTTP status, which `classifyHttp` reads. */
export async function shop<T>(
  path: string,
  { body, signal }: { body?: unknown; signal: AbortSignal },
): Promise<T> {
  const post = {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(new URL(path, process.env.SHOP_URL), {
    signal,
    ...(body !== undefined && post),
  });
  if (response.ok) return response.json();
  throw Object.assign(new Error(await response.text()), {
    status: response.status,
    headers: response.headers,
  });
}

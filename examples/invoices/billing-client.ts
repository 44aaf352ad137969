export interface Invoice {
  id: string;
  customer: string;
  email: string;
  owedCents: number;
  dueOn: string;
  paysOnTime: "usually" | "rarely";
  reminders: { id: string; stage: number; reference: string }[];
}

/** Calls the service at `BILLING_URL`. An error carries its HTTP status, which `classifyHttp` reads. */
export async function billing<T>(path: string, signal: AbortSignal, body?: unknown): Promise<T> {
  const post = {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(new URL(path, process.env.BILLING_URL), {
    signal,
    ...(body !== undefined && post),
  });
  if (response.ok) return response.json();
  throw Object.assign(new Error(await response.text()), {
    status: response.status,
    headers: response.headers,
  });
}

export const getInvoice = (id: string, signal: AbortSignal): Promise<Invoice> =>
  billing(`/invoices/${encodeURIComponent(id)}`, signal);

export async function listOverdue(signal: AbortSignal): Promise<Invoice[]> {
  const all: Invoice[] = [];
  for (;;) {
    const after = encodeURIComponent(all.at(-1)?.id ?? "");
    const page = await billing<{ items: Invoice[]; hasMore: boolean }>(`/overdue?after=${after}`, signal);
    all.push(...page.items);
    if (!page.hasMore) return all;
  }
}

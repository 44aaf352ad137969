export interface Span {
  start: string;
  end: string;
}

export interface CalendarEvent extends Span {
  id: string;
  title: string;
  attendees: string[];
  reference: string;
}

type Busy = Span & { reference?: string };

/** A calendar that can't be read has no `busy`, so that it can't be taken for an empty one. */
export type Availability = { email: string } & (
  | { busy: Busy[]; unreadable?: never }
  | { unreadable: string; busy?: never }
);

const READ_TIMEOUT_MS = 10_000;

/** Calls the service at `CALENDAR_URL`. An error carries its HTTP status, which `classifyHttp` reads. */
export async function calendar<T>(path: string, signal: AbortSignal, body?: object): Promise<T> {
  const post = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(new URL(path, process.env.CALENDAR_URL), { signal, ...post });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response.json();
}

export async function availabilityOf(email: string, signal: AbortSignal): Promise<Availability> {
  try {
    const limited = AbortSignal.any([signal, AbortSignal.timeout(READ_TIMEOUT_MS)]);
    return { email, busy: await calendar<Busy[]>(`/calendars/${encodeURIComponent(email)}/busy`, limited) };
  } catch (error) {
    signal.throwIfAborted();
    return { email, unreadable: String(error) };
  }
}

export const overlap = (a: Span, b: Span): boolean =>
  Date.parse(a.start) < Date.parse(b.end) && Date.parse(b.start) < Date.parse(a.end);

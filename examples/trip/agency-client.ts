export interface Visit {
  sight: string;
  date: string;
}

export interface Purchase {
  arrive: string;
  leave: string;
  visits: Visit[];
  totalEur: number;
}

export interface Booking extends Purchase {
  id: string;
  reference: string;
}

export interface Trip {
  arrive: string;
  leave: string;
  wishes: string[];
  hotelEur: number;
  /** `openOn` has the days of this trip only. */
  sights: { name: string; ticketEur: number; openOn: string[] }[];
  bookings: Booking[];
}

/** Calls the agency at `AGENCY_URL`. An error carries its HTTP status, which `classifyHttp` reads. */
export async function agency<T>(path: string, signal: AbortSignal, body?: object): Promise<T> {
  const post = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(new URL(path, process.env.AGENCY_URL), { signal, ...post });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response.json();
}

/** How one service signs and identifies its webhooks. */
export interface Sender {
  /** Says what is wrong with a secret's form, if anything. */
  secretProblem?(secret: string): string | undefined;
  /** Checks the signature on the raw bytes, and throws a `Refusal` if it is wrong. */
  verify(request: RawDelivery, secret: string, now: number): Promise<Verified>;
  /** The headers that the service would send with this body. */
  sign(
    body: Uint8Array<ArrayBuffer>,
    secret: string,
    delivery: Delivery,
    now: number,
  ): Promise<Record<string, string>>;
  /** Takes the JSON out of a body that is not JSON itself. */
  unwrap?(body: string, headers: Headers): string;
}

export interface RawDelivery {
  headers: Headers;
  body: Uint8Array<ArrayBuffer>;
}

export interface Delivery {
  /** The sender's id, the same on a redelivery. */
  id: string;
  /** The kind of event, where the sender names it in a header. */
  topic?: string;
}

export interface Verified extends Delivery {
  /** Also identifies the event, for a sender whose id is not signed and so could be swapped in a replay. */
  fingerprint?: string;
  /** A check of the connection, which is answered and starts nothing. */
  ping?: boolean;
}

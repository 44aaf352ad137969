export const STATUS = {
  invalid_request: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  closed: 409,
  digest_mismatch: 409,
  already_decided: 409,
  key_reused: 409,
  still_open: 409,
  cannot_continue: 409,
  too_large: 413,
  invalid_input: 422,
  unavailable: 503,
} as const;

/** A request that was turned down and changed nothing. Its message is for whoever sent it. */
export class Refusal extends Error {
  override readonly name = "Refusal";
  readonly code: keyof typeof STATUS;
  readonly status: (typeof STATUS)[keyof typeof STATUS];

  constructor(code: keyof typeof STATUS, message: string) {
    super(message);
    this.code = code;
    this.status = STATUS[code];
  }
}

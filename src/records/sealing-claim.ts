import type { Runtime } from "../runtime.ts";
import { BLOB_CALL_MS } from "../storage/blobs.ts";
import { blobKeys, keys } from "../storage/keys.ts";
import { type Change, type Check, newCommit, StorageError } from "../storage/store.ts";
import { SECOND } from "../util/duration.ts";

/** No write begins on a claim that is older than this. */
const RENEW_AFTER_MS = 15 * SECOND;
/** For a request that was given up and is still on its way, and for clocks that disagree. */
const GRACE_MS = 15 * SECOND;
export const CLAIM_MS = RENEW_AFTER_MS + BLOB_CALL_MS + GRACE_MS;

/** Keeps a run from being reopened or erased while its records are written, which would undo either. */
export class SealingClaim {
  readonly #rt: Runtime;
  readonly #runId: string;
  #renewedAt: number;
  /** For a commit that takes or renews it, one that needs it, and one that gives it up. */
  readonly hold: Change;
  readonly isHeld: Check;
  readonly drop: Change;

  /** It is not held until its `hold` is committed. */
  constructor(rt: Runtime, runId: string) {
    const [key, token] = [keys.sealing(runId), crypto.randomUUID()];
    this.#rt = rt;
    this.#runId = runId;
    this.#renewedAt = rt.now();
    this.hold = { op: "set", key, value: token, ttlMs: CLAIM_MS };
    this.isHeld = { is: "equal", key, value: token };
    this.drop = { op: "delete", key };
  }

  /** Writes a blob only while the claim will outlast the write. */
  async put(key: string, bytes: Uint8Array): Promise<void> {
    await this.renewIfOld();
    try {
      await this.#rt.blobs.put(key, bytes);
    } finally {
      await this.#undoIfErased();
    }
  }

  async release(): Promise<void> {
    await this.#rt.store.commit(newCommit([this.drop], [this.isHeld]));
  }

  async renewIfOld(): Promise<void> {
    const now = this.#rt.now();
    if (now - this.#renewedAt <= RENEW_AFTER_MS) return;
    if ((await this.#rt.store.commit(newCommit([this.hold], [this.isHeld]))) !== "applied")
      throw new StorageError("The sealing outlasted its claim.");
    this.#renewedAt = now;
  }

  /** A process that was frozen keeps to no time limit. */
  async #undoIfErased(): Promise<void> {
    const { now, store, blobs } = this.#rt;
    if (now() - this.#renewedAt < CLAIM_MS - GRACE_MS) return;
    const [isErased] = (await store.read({ values: [keys.erased(this.#runId)] })).values;
    if (isErased) await blobs.deleteFolder(blobKeys.run(this.#runId));
  }
}

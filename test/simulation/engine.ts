import { deliverNotice } from "../../src/channels/deliver.ts";
import type { App, Notify } from "../../src/index.ts";
import type { RunRef } from "../../src/run/due.ts";
import { takeStep } from "../../src/run/step.ts";
import { sweep } from "../../src/run/sweep.ts";
import { createRuntime, type Runtime, type Signal } from "../../src/runtime.ts";
import { keys } from "../../src/storage/keys.ts";
import { StorageError } from "../../src/storage/store.ts";
import { DAY, SECOND } from "../../src/util/duration.ts";
import { Refusal } from "../../src/util/refusal.ts";
import { Host, UNREACHABLE } from "./host.ts";
import type { Storage } from "./storage.ts";
import type { World } from "./world.ts";

const MAX_QUEUE_MS = 400;
const REMEMBERS_IDS_MS = DAY;

export interface Worker {
  host: Host;
  rt: Runtime;
}

/** Plays Inngest and the machines: hands signals to hosts, replaces those that crash, and sweeps. */
export class Engine {
  readonly #world: World;
  readonly #storage: Storage;
  readonly #app: App;
  readonly #notify: Notify;
  readonly #workers: Worker[] = [];
  readonly #seenIds = new Map<string, number>();
  readonly #sweepTimes = new Set<number>();
  #booted = 0;

  constructor(world: World, storage: Storage, app: App, notify: Notify) {
    this.#world = world;
    this.#storage = storage;
    this.#app = app;
    this.#notify = notify;
    storage.onDue = (at) => this.#sweepAfter(at);
  }

  /** Runs `work` on some host, as a request to the app would be. It is not tried again if it fails. */
  call(time: number, work: (rt: Runtime, host: Host) => Promise<unknown>, preferred?: Worker): void {
    this.#world.at(time, () => {
      const { rt, host } = preferred && !preferred.host.crashed ? preferred : this.#anyWorker();
      host.runAt(this.#world.now, () =>
        work(rt, host).catch((error: unknown) => {
          if (error instanceof StorageError) return;
          const text = error instanceof Refusal ? error.message : Object(error).stack;
          this.#world.violate("only storage errors escape the engine", text);
        }),
      );
    });
  }

  #anyWorker(): Worker {
    const { hostSkewsMs } = this.#world.schedule;
    const slot = Math.floor(this.#world.random() * hostSkewsMs.length);
    const last = this.#workers[slot];
    const worker = last && !last.host.crashed ? last : this.#boot(hostSkewsMs[slot] ?? 0);
    this.#workers[slot] = worker;
    return worker;
  }

  #boot(skewMs: number): Worker {
    const world = this.#world;
    const host = new Host(world, `host ${++this.#booted} (${skewMs} ms)`, skewMs);
    const rt = createRuntime(
      this.#app,
      {},
      {
        ...this.#storage.seenFrom(host),
        signal: (signals) =>
          host
            .request("signal", () => signals.map((signal) => this.#accept(signal)))
            .then(
              () => true,
              () => false,
            ),
        now: () => host.readClock(),
        log(level, message, fields) {
          if (level !== "error" || host.crashed || fields?.cause === UNREACHABLE) return;
          world.violate("only storage errors escape the engine", `${message} ${JSON.stringify(fields)}`);
        },
        notify: this.#notify,
        secret: "simulation",
        publicUrl: "https://belay.invalid",
        parallelReads: 2,
        stepMs: () => 2000,
      },
    );
    return { host, rt };
  }

  #accept(signal: Signal): void {
    const world = this.#world;
    if (signal.kind === "run" && signal.dedupeId) {
      if ((this.#seenIds.get(signal.dedupeId) ?? 0) > world.now - REMEMBERS_IDS_MS) return;
      this.#seenIds.set(signal.dedupeId, world.now);
    }
    const fault = world.faultAt("wake");
    if (fault?.kind === "lost") return;
    const delays = [fault?.kind === "delayed" ? fault.ms : 0];
    if (fault?.kind === "repeated") delays.push(fault.ms);
    // Only where nothing repeats it in turn, or a wake that finds the lease held would multiply.
    if (world.schedule.wakesComeTwice && !("at" in signal)) delays.push(0);
    const due = Math.max(world.now, ("at" in signal && signal.at) || 0);
    for (const delay of delays) {
      const time = due + delay + world.latency(MAX_QUEUE_MS);
      if (signal.kind === "run") this.#step(time, signal);
      else this.call(time, (rt) => deliverNotice(rt, signal.noticeId));
    }
  }

  #step(time: number, run: RunRef, preferred?: Worker): void {
    const world = this.#world;
    const work = async (rt: Runtime, host: Host): Promise<void> => {
      const step = { beganAt: world.now };
      host.steps.add(step);
      try {
        const receipt = await takeStep(rt, run);
        if (host.crashed) return;
        world.note(() => `${host.name} took a step of ${run.runId.slice(-6)}: ${receipt}`);
        if (receipt === "busy") world.reach("a wake finds the lease held");
        if (receipt !== "more") return;
        this.#step(
          host.time + world.latency(MAX_QUEUE_MS),
          run,
          world.random() < 0.7 ? { rt, host } : undefined,
        );
      } catch (error) {
        // Inngest tries a failed step again, and the embedded driver leaves it to the sweep.
        if (error instanceof StorageError && world.random() < 0.5) this.#step(host.time + 15 * SECOND, run);
        throw error;
      } finally {
        host.steps.delete(step);
      }
    };
    this.call(time, work, preferred);
  }

  /** The sweep is periodic. The rounds at which nothing is due are left out, so that days pass quickly. */
  #sweepAfter(time: number): void {
    const world = this.#world;
    const { sweepEveryMs } = world.schedule;
    const round = (Math.floor(Math.max(time, world.now) / sweepEveryMs) + 1) * sweepEveryMs;
    if (this.#sweepTimes.has(round)) return;
    this.#sweepTimes.add(round);
    world.at(round, async () => {
      for (const key of [keys.dueRuns, keys.dueNotices]) {
        if ((await this.#storage.store.due(key, round, 1)).length === 0) continue;
        this.call(round, (rt) => sweep(rt));
        return this.#sweepAfter(round);
      }
    });
  }
}

import { backOff, type Connection, type Target } from "./connection.js";
import { LiveQueryError } from "./errors.js";
import { Follower } from "./follower.js";
import { connecting, noChange, reload, type Update } from "./update.js";
import type { Row } from "./values.js";

/** Bounds the updates that are kept for a slow reader. */
const backlog = 256;

/** A result that stays current until it is closed, or fails in a way that retrying cannot mend. */
export class LiveQuery<R = Row> implements AsyncIterable<Update<R>> {
  readonly #listeners = new Set<(update: Update<R>) => void>();
  readonly #follower: Follower;

  constructor(
    private readonly connection: Connection,
    private readonly target: Target,
  ) {
    this.#follower = new Follower(connection, target, (update) => {
      for (const listener of [...this.#listeners]) {
        try {
          listener(update as Update<R>);
        } catch (error) {
          // Reported as any uncaught error is, but not taken for a fault of the stream.
          queueMicrotask(() => {
            throw error;
          });
        }
      }
    });
    void this.#follower.run();
  }

  /** The latest update. */
  get current(): Update<R> {
    return this.#follower.current as Update<R>;
  }

  /** Calls `listener` at each later change of the rows or the state. Returns a function that stops that. */
  onUpdate(listener: (update: Update<R>) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  close(): void {
    this.#follower.close();
  }

  /**
   * Yields the present rows, then each change of the rows or the state. A reader that falls far behind
   * gets one reload in place of what it missed. It throws the error that ends the query, if any.
   */
  async *[Symbol.asyncIterator](): AsyncGenerator<Update<R>, void> {
    const queue: Update<R>[] = [];
    let behind = this.current !== connecting;
    const stop = this.onUpdate((update) => {
      behind ||= queue.push(update) > backlog;
    });
    try {
      for (let seen: Update<R> = connecting; seen.state !== "closed"; ) {
        if (!behind && queue.length === 0) await this.#nextUpdate();
        if (behind) {
          const { rows } = this.current;
          seen = { ...this.current, ...(rows === seen.rows ? noChange : reload(seen.rows, rows)) };
          queue.length = 0;
          behind = false;
        } else {
          seen = queue.shift() as Update<R>;
        }
        if (seen.state === "closed" && seen.error) throw seen.error;
        yield seen;
      }
    } finally {
      stop();
    }
  }

  /**
   * Waits until the rows reflect every commit made before the call, and returns them.
   * It waits through faults that the client retries, so pass a signal to bound it.
   */
  async sync(options: { signal?: AbortSignal } = {}): Promise<readonly R[]> {
    const signal = AbortSignal.any([this.#follower.closed, ...(options.signal ? [options.signal] : [])]);
    for (let failures = 0; ; ) {
      const before = this.current.position?.gen;
      try {
        const { gen, seq } = await this.connection.call(signal, (call) => this.connection.stub.sync(this.target, call));
        for (; ; await this.#nextUpdate(signal)) {
          signal.throwIfAborted();
          const at = this.current.position;
          if (at?.gen === Number(gen)) {
            if (at.seq >= seq) return this.current.rows;
          } else if (at?.gen !== before) break;
        }
      } catch (error) {
        if (!(error instanceof LiveQueryError && this.connection.retries(error))) throw error;
        await backOff(failures++, signal);
      }
    }
  }

  #nextUpdate(signal?: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = () => {
        this.#listeners.delete(wake);
        signal?.removeEventListener("abort", wake);
        resolve();
      };
      this.#listeners.add(wake);
      signal?.addEventListener("abort", wake);
    });
  }
}

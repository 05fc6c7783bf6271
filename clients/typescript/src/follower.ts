import { backOff, type Connection, type Target } from "./connection.js";
import { explain, LiveQueryError } from "./errors.js";
import type { Heartbeat, StreamResponse } from "./gen/pgreactive/v1/live_query_pb.js";
import { Result } from "./result.js";
import {
  type Change,
  type Contents,
  connecting,
  makeUpdate,
  noChange,
  noContents,
  type Position,
  reload,
  type State,
  type Update,
} from "./update.js";

/** The state of one stream. */
interface Attempt {
  readonly controller: AbortController;
  watchdog?: ReturnType<typeof setTimeout>;
  loading?: Result;
  /** True from an overflow until the rows that follow it. */
  overflowed?: boolean;
  /** The latest invalidation that no fetch has covered. */
  invalidated?: Position;
  fetching?: boolean;
  /** While a fetch runs, the watchdog follows it: it may have a connection of its own, and hang alone. */
  awaitingChunks?: boolean;
  asOf?: string;
}

/** Keeps a result current, over one stream after another. */
export class Follower {
  current: Update = connecting;
  readonly #closing = new AbortController();
  #attempt: Attempt | undefined;
  #result: Result | undefined;
  #contents: Contents = noContents;
  #resumable = false;
  #failures = 0;

  constructor(
    private readonly connection: Connection,
    private readonly target: Target,
    private readonly report: (update: Update) => void,
  ) {}

  /** Aborts when the query is closed, with the error that closed it if there is one. */
  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  close(error?: LiveQueryError): void {
    this.#closing.abort(error ?? new Error("the live query is closed"));
    this.#attempt?.controller.abort();
    this.#setState("closed", error);
  }

  async run(): Promise<void> {
    while (!this.closed.aborted) {
      const attempt: Attempt = { controller: new AbortController() };
      this.#attempt = attempt;
      const error = await this.#follow(attempt).catch(explain);
      attempt.controller.abort();
      clearTimeout(attempt.watchdog);
      if (!this.connection.retries(error)) return this.close(error);
      this.#setState("stale", error);
      await backOff(this.#failures++, this.closed);
    }
  }

  #follow(attempt: Attempt): Promise<never> {
    const { signal } = attempt.controller;
    const resume = this.#resumable ? this.current.position : undefined;
    const request = { ...this.target, resume: resume && { gen: BigInt(resume.gen), seq: BigInt(resume.seq) } };
    this.#expectEvent(attempt);
    return this.connection.call(signal, async (options) => {
      for await (const response of this.connection.stub.stream(request, options)) {
        signal.throwIfAborted();
        try {
          this.#handle(attempt, response);
        } catch (error) {
          this.#resumable = false;
          throw new LiveQueryError((error as Error).message, "OUT_OF_STEP");
        }
        if (!attempt.awaitingChunks) this.#expectEvent(attempt);
      }
      throw new LiveQueryError("the server ended the stream");
    });
  }

  #expectEvent(attempt: Attempt): void {
    const timeout = this.connection.heartbeatTimeoutMs;
    const giveUp = () =>
      attempt.controller.abort(new LiveQueryError(`the server has sent nothing for ${timeout} ms`, "HEARTBEAT_MISSED"));
    clearTimeout(attempt.watchdog);
    attempt.watchdog = setTimeout(giveUp, timeout);
  }

  #handle(attempt: Attempt, { event, gen, seq }: StreamResponse): void {
    const position = { gen: Number(gen), seq: Number(seq) };
    switch (event.case) {
      case "snapshot":
        attempt.loading ??= new Result(event.value, this.#result);
        if (attempt.loading.load(event.value)) {
          this.#resumable = true;
          this.#adopt(attempt, attempt.loading, position);
        }
        break;
      case "delta": {
        const at = this.current.position;
        if (!this.#result || !this.#resumable || position.gen !== at?.gen || position.seq !== at.seq + 1) {
          throw new Error(`a delta for position ${JSON.stringify(position)} arrived at ${JSON.stringify(at)}`);
        }
        this.#adopt(attempt, this.#result, position, this.#result.apply(event.value));
        break;
      }
      case "overflow":
        Object.assign(attempt, { loading: undefined, invalidated: undefined, overflowed: true });
        this.#setState("stale");
        break;
      case "invalidated":
        this.#resumable = false;
        attempt.invalidated = position;
        if (!attempt.fetching) this.#refetch(attempt).catch((error) => attempt.controller.abort(error));
        break;
      case "heartbeat":
        this.#heartbeat(attempt, event.value);
    }
  }

  /** A later invalidation never puts off a fetch, so steady writes cannot starve it. */
  async #refetch(attempt: Attempt): Promise<void> {
    attempt.fetching = true;
    while (attempt.invalidated) {
      if (this.current.state === "live") await new Promise((wake) => setTimeout(wake, this.connection.debounceMs));
      const position = attempt.invalidated;
      const { signal } = attempt.controller;
      let result: Result | undefined;
      signal.throwIfAborted();
      attempt.awaitingChunks = true;
      this.#expectEvent(attempt);
      await this.connection.fetch(this.target, signal, (chunk) => {
        signal.throwIfAborted();
        this.#expectEvent(attempt);
        result ??= new Result(chunk, this.#result, { takesDeltas: false });
        result.load(chunk);
      });
      attempt.awaitingChunks = false;
      signal.throwIfAborted();
      // A replacement may have come meanwhile.
      if (result && position && attempt.invalidated?.gen === position.gen) {
        if (attempt.invalidated === position) attempt.invalidated = undefined;
        this.#adopt(attempt, result, position);
      }
    }
    attempt.fetching = false;
  }

  /** Compares the server's clock only with itself, since ours may differ. */
  #heartbeat(attempt: Attempt, heartbeat: Heartbeat): void {
    const asOf = `${heartbeat.asOf?.seconds}.${heartbeat.asOf?.nanos}`;
    if (asOf === attempt.asOf) {
      this.#setState("stale", new LiveQueryError("the server cannot confirm that the result is current", "STALE"));
    } else if (this.#result && !attempt.overflowed && !attempt.fetching) {
      this.#failures = 0;
      this.#setState("live");
    }
    attempt.asOf = asOf;
  }

  #adopt(attempt: Attempt, result: Result, position: Position, change?: Change): void {
    const before = this.#contents;
    Object.assign(attempt, { loading: undefined, overflowed: false });
    this.#failures = 0;
    this.#result = result;
    this.#contents = result.contents(position);
    this.#publish(change ?? reload(before.rows(), this.#contents.rows()), "live");
  }

  #setState(wanted: State, error?: LiveQueryError): void {
    const state = wanted === "stale" && !this.#result ? "connecting" : wanted;
    if (state !== this.current.state || error !== this.current.error) this.#publish(noChange, state, error);
  }

  #publish(change: Change, state: State, error?: LiveQueryError): void {
    if (this.current.state === "closed") return;
    this.current = makeUpdate(this.#contents, change, state, error);
    this.report(this.current);
  }
}

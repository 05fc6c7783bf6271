import { type CallOptions, type Client, Code, createClient, type Transport } from "@connectrpc/connect";
import { explain, LiveQueryError } from "./errors.js";
import { LiveQueryService, type Snapshot } from "./gen/pgreactive/v1/live_query_pb.js";
import { createTransport } from "./transport.js";

export interface ClientOptions {
  /** The server's HTTP listener. Default: `http://127.0.0.1:8080`. */
  url?: string;
  /**
   * A JWT, or a function that gives one. The function is asked before every call and
   * reconnection, so it should keep a token until that is about to expire.
   */
  token?: string | (() => string | undefined | Promise<string | undefined>);
  /** How long notify mode gathers invalidations before it fetches. Default: 50. */
  debounceMs?: number;
  /** The silence after which a stream is taken for dead. Default: 40,000. */
  heartbeatTimeoutMs?: number;
  /** Any Connect transport, in place of `url`. */
  transport?: Transport;
}

export interface Target {
  queryId: string;
  arguments: Record<string, string>;
}

/** The generated stub, with tokens and the rules for retrying. */
export class Connection {
  readonly stub: Client<typeof LiveQueryService>;
  readonly debounceMs: number;
  readonly heartbeatTimeoutMs: number;
  readonly #token: ClientOptions["token"];

  constructor(options: ClientOptions) {
    const transport = options.transport ?? createTransport(options.url ?? "http://127.0.0.1:8080");
    this.stub = createClient(LiveQueryService, transport);
    this.debounceMs = options.debounceMs ?? 50;
    this.heartbeatTimeoutMs = options.heartbeatTimeoutMs ?? 40_000;
    this.#token = options.token;
  }

  /** Makes one call with the current token. It throws a LiveQueryError, or the reason of the signal. */
  async call<T>(signal: AbortSignal | undefined, method: (options: CallOptions) => Promise<T>): Promise<T> {
    try {
      const token = await this.#currentToken();
      signal?.throwIfAborted();
      return await method({ signal, headers: token ? { authorization: `Bearer ${token}` } : {} });
    } catch (error) {
      throw signal?.aborted ? signal.reason : explain(error);
    }
  }

  async #currentToken(): Promise<string | undefined> {
    try {
      return typeof this.#token === "function" ? await this.#token() : this.#token;
    } catch (cause) {
      throw new LiveQueryError(`cannot get a token: ${cause}`, "TOKEN_UNAVAILABLE", Code.Unavailable, {}, cause);
    }
  }

  /** Hands each chunk of the current result to `take`. */
  fetch(target: Target, signal: AbortSignal | undefined, take: (chunk: Snapshot) => void): Promise<void> {
    return this.call(signal, async (options) => {
      let complete = false;
      for await (const { snapshot } of this.stub.fetch(target, options)) {
        if (!snapshot) continue;
        take(snapshot);
        complete = snapshot.last;
      }
      if (!complete) throw new LiveQueryError("the server ended the stream");
    });
  }

  retries({ reason, code }: LiveQueryError): boolean {
    switch (reason) {
      case "QUERY_FAILED":
      case "MISSING_PRIVILEGE":
        return true;
      case "TOKEN_EXPIRED":
        return typeof this.#token === "function";
      case "": // a broken connection or a proxy, which report many codes
        return ![Code.Unauthenticated, Code.PermissionDenied, Code.Unimplemented].includes(code);
      default:
        return code === Code.Unavailable;
    }
  }
}

/** Waits longer after each failure in a row, with jitter. It ends early if the signal aborts. */
export function backOff(failures: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, signal.aborted ? 0 : Math.min(100 * 2 ** failures, 5000) * (0.5 + Math.random()));
    signal.addEventListener("abort", end);
  });
}

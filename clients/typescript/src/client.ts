import type { MessageInitShape } from "@bufbuild/protobuf";
import { type ClientOptions, Connection } from "./connection.js";
import type { SubscribeRequestSchema, Subscription } from "./gen/pgreactive/v1/live_query_pb.js";
import { LiveQuery } from "./live-query.js";
import { type Arguments, asText } from "./update.js";
import { describe, type Row, rowDecoder } from "./values.js";

export type Definition = MessageInitShape<typeof SubscribeRequestSchema>;

interface Abortable {
  signal?: AbortSignal;
}

/** A client of the service. It holds nothing open but its live queries. */
export class Client {
  readonly #connection: Connection;

  constructor(options: ClientOptions = {}) {
    this.#connection = new Connection(options);
  }

  /** Follows a subscription until the live query is closed. `R` is your claim about the rows, and is not checked. */
  watch<R = Row>(queryId: string, values: Arguments = {}): LiveQuery<R> {
    return new LiveQuery(this.#connection, { queryId, arguments: asText(values) });
  }

  /** Returns the current rows of a subscription, once. */
  async fetch<R = Row>(queryId: string, values: Arguments = {}, { signal }: Abortable = {}): Promise<readonly R[]> {
    const rows: Row[] = [];
    let decode: ReturnType<typeof rowDecoder> | undefined;
    await this.#connection.fetch({ queryId, arguments: asText(values) }, signal, (chunk) => {
      decode ??= rowDecoder(describe(chunk.columns));
      for (const row of chunk.rows) rows.push(decode(row.values));
    });
    return rows as R[];
  }

  /** Registers a query. The same definition again changes nothing. Admins only. */
  async subscribe(definition: Definition, { signal }: Abortable = {}): Promise<Subscription> {
    const response = await this.#connection.call(signal, (call) => this.#connection.stub.subscribe(definition, call));
    return response.subscription as Subscription;
  }

  /** Removes a subscription, and reports whether it existed. Admins only. */
  async unsubscribe(queryId: string, { signal }: Abortable = {}): Promise<boolean> {
    return (await this.#connection.call(signal, (call) => this.#connection.stub.unsubscribe({ queryId }, call)))
      .existed;
  }

  /** Yields every subscription, in the order of their ids. Admins only. */
  async *subscriptions({ signal }: Abortable = {}): AsyncGenerator<Subscription, void> {
    const request = { pageSize: 1000, pageToken: "" };
    do {
      const page = await this.#connection.call(signal, (call) =>
        this.#connection.stub.listSubscriptions(request, call),
      );
      yield* page.subscriptions;
      request.pageToken = page.nextPageToken;
    } while (request.pageToken);
  }
}

import { useMemo, useSyncExternalStore } from "react";
import type { Client } from "./client.js";
import type { LiveQuery } from "./live-query.js";
import { type Arguments, asText, connecting, type Update } from "./update.js";
import type { Row } from "./values.js";

export { rowKey } from "./values.js";

export type LiveRows<R> = Pick<Update<R>, "rows" | "columns" | "state" | "error"> & Pick<LiveQuery<R>, "sync">;

interface Shared {
  live: LiveQuery<unknown>;
  users: number;
}

const shared = new WeakMap<Client, Map<string, Shared>>();

/**
 * Renders again whenever the rows or their state change. An unchanged row stays the same object, so
 * `memo` skips it and `rowKey` keeps its key. Components that ask for the same result share one stream.
 */
export function useLiveQuery<R = Row>(client: Client, queryId: string, values: Arguments = {}): LiveRows<R> {
  const key = JSON.stringify([queryId, Object.entries(asText(values)).sort()]);
  const { subscribe, current, sync } = useMemo(() => store<R>(client, key), [client, key]);
  const { rows, columns, state, error } = useSyncExternalStore(subscribe, current, () => connecting);
  return useMemo(() => ({ rows, columns, state, error, sync }), [rows, columns, state, error, sync]);
}

/** Opens nothing until `subscribe`, because React may throw a render away. */
function store<R>(client: Client, key: string) {
  const queries = shared.get(client) ?? new Map<string, Shared>();
  shared.set(client, queries);
  const live = () => queries.get(key)?.live as LiveQuery<R> | undefined;
  const subscribe = (onChange: () => void) => {
    const [queryId, values] = JSON.parse(key);
    const query = queries.get(key) ?? { live: client.watch(queryId, Object.fromEntries(values)), users: 0 };
    queries.set(key, query);
    query.users++;
    const stop = query.live.onUpdate(onChange);
    return () => {
      stop();
      query.users--;
      // A component that mounts in the same commit takes the stream over.
      queueMicrotask(() => {
        if (query.users > 0 || queries.get(key) !== query) return;
        queries.delete(key);
        query.live.close();
      });
    };
  };
  const sync: LiveQuery<R>["sync"] = (options) =>
    live()?.sync(options) ?? Promise.reject(new Error("sync was called while the component was not mounted"));
  return { subscribe, current: (): Update<R> => live()?.current ?? connecting, sync };
}

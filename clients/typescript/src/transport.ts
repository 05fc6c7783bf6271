import type { Transport } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";

export function createTransport(baseUrl: string): Transport {
  if (!/^(https?:\/\/|\/)/.test(baseUrl))
    throw new TypeError(`url "${baseUrl}" must start with http://, https:// or /`);
  return createConnectTransport({ baseUrl, useBinaryFormat: true, fetch: abortableFetch });
}

/** Node's fetch can lose its signal to the garbage collector, and a closed stream would then stay open for ever. */
const abortableFetch: typeof fetch = async (input, init) => {
  const response = await fetch(input, init);
  if (!response.body || !init?.signal) return response;
  return new Response(response.body.pipeThrough(new TransformStream(), { signal: init.signal }), response);
};

/** Sends the stage a request. See clients/scenarios/README.md. */
export async function stage(request: object) {
  const url = process.env.PGREACTIVE_STAGE;
  if (!url) throw new Error("run these tests with `make test-client-typescript`");
  const response = await fetch(url, { method: "POST", body: JSON.stringify(request) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

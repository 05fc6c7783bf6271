import { memo, type ReactNode, StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { Client } from "../src/index.js";
import { type LiveRows, rowKey, useLiveQuery } from "../src/react.js";

declare const SERVER_URL: string;

const client = new Client({ url: SERVER_URL });

type Sales = { name?: string; status?: string; orders: bigint; total: string };
type Order = { id: bigint; status: string; total: string };

const dollars = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const money = (amount: string) => dollars.format(Number(amount));

function Panel({ title, query, children }: { title: string; query: LiveRows<unknown>; children: ReactNode }) {
  return (
    <section aria-label={title} data-state={query.state}>
      <header>
        <h2>{title}</h2>
        <span role="status">{query.state}</span>
      </header>
      {query.error && <p role="alert">{query.error.message}</p>}
      {query.error && query.state === "connecting" && <p>Run pgreactive dev --cors-origins {origin}</p>}
      {children}
    </section>
  );
}

// An unchanged row keeps its identity and its key, so only a changed one renders and flashes.
const SalesRow = memo(({ row }: { row: Sales }) => (
  <tr>
    <td data-status={row.status}>{row.name ?? row.status}</td>
    <td className="number quiet">
      {String(row.orders)} {row.orders === 1n ? "order" : "orders"}
    </td>
    <td className="number">{money(row.total)}</td>
  </tr>
));

function SalesTable({ title, queryId }: { title: string; queryId: string }) {
  const sales = useLiveQuery<Sales>(client, queryId);
  return (
    <Panel title={title} query={sales}>
      <table>
        <tbody>
          {sales.rows.map((row) => (
            <SalesRow key={rowKey(row)} row={row} />
          ))}
        </tbody>
      </table>
    </Panel>
  );
}

function Chart() {
  const latest = useLiveQuery<Order>(client, "latest_orders");
  const highest = Math.max(1, ...latest.rows.map((row) => Number(row.total)));
  return (
    <Panel title="Latest orders, by value" query={latest}>
      <div className="chart">
        {latest.rows.map((row) => (
          <div
            key={rowKey(row)}
            data-status={row.status}
            title={`Order ${row.id}: ${money(row.total)}, ${row.status}`}
            style={{ height: `${(100 * Number(row.total)) / highest}%` }}
          />
        ))}
      </div>
    </Panel>
  );
}

// `pgreactive dev` has made these three subscriptions, as your back end would. A page only watches.
createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <h1>The demo shop, live</h1>
    <main>
      <SalesTable title="Top customers" queryId="top_customers" />
      <SalesTable title="Totals by status" queryId="sales_by_status" />
      <Chart />
    </main>
  </StrictMode>,
);

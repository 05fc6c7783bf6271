export { Client, type Definition } from "./client.js";
export type { ClientOptions } from "./connection.js";
export { LiveQueryError } from "./errors.js";
export { Mode, Strategy, type Subscription } from "./gen/pgreactive/v1/live_query_pb.js";
export type { LiveQuery } from "./live-query.js";
export type { Arguments, Change, Column, Position, State, Update } from "./update.js";
export { type Json, type Row, rowKey, Timestamp, type Value } from "./values.js";

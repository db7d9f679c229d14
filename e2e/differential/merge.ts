// A strict client for incremental delivery: it merges payloads, and throws at anything that could break a real one.
import assert from "node:assert/strict";
import type { Json } from "./world.ts";

type Path = (string | number)[];
type Row = Record<string, Json>;

interface Entry {
  id?: string;
  path?: Path;
  data?: Row | null;
  items?: Json[] | null;
  errors?: { path: Path }[];
}

export interface Payload extends Entry {
  pending?: Entry[];
  incremental?: Entry[];
  completed?: Entry[];
  hasNext?: boolean;
}

export interface Merged {
  data: Row | null;
  /** The path of every error. */
  errors: string[];
}

function at(data: Json, path: Path): Json {
  return path.reduce<Json>((value, step) => {
    const next = (value as Row)[step];
    assert.ok(next !== undefined && next !== null, `a patch at ${path.join(".")} has no parent`);
    return next;
  }, data);
}

/** Adds to what is there, and never changes it. */
function add(into: Json, patch: Json): void {
  if (typeof into !== "object" || into === null || patch === null) return assert.equal(patch, into, "a patch changes data that was sent");
  if (Array.isArray(into)) assert.equal((patch as Json[]).length, into.length);
  for (const [key, value] of Object.entries(patch as Row)) {
    if (key in into) add((into as Row)[key] as Json, value);
    else (into as Row)[key] = value;
  }
}

export function merge(payloads: Payload[]): Merged {
  const data = payloads[0]?.data ?? null;
  const errors: string[] = [];
  const open = new Map<string | undefined, Path | undefined>();
  const note = (entry: Entry) => errors.push(...(entry.errors ?? []).map((error) => error.path.join(".")));

  for (const [i, payload] of payloads.entries()) {
    assert.equal(payload.hasNext ?? false, i < payloads.length - 1);
    note(payload);
    for (const { id, path } of payload.pending ?? []) open.set(id, path);
    for (const patch of payload.incremental ?? []) {
      note(patch);
      const path = patch.path ?? open.get(patch.id);
      assert.ok(path, "a patch was not announced");
      if (patch.data) add(at(data, path), patch.data);
      else if (!patch.items) assert.ok(patch.errors, "a part failed in silence");
      else {
        const list = at(data, patch.path ? path.slice(0, -1) : path) as Json[];
        if (patch.path) assert.equal(path.at(-1), list.length);
        list.push(...patch.items);
      }
    }
    for (const done of payload.completed ?? []) {
      note(done);
      assert.ok(open.delete(done.id), "a part was completed twice");
    }
  }
  assert.equal(open.size, 0, "a part was never completed");
  return { data, errors };
}

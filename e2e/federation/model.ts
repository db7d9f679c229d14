// A random schema with its data, and which subgraph has each part of it.
import { Random } from "../differential/random.ts";

/** The subgraphs that share the schema between them. */
export const shared = ["a", "b", "c"] as const;
/** This one has only fields of its own, so it is plain what its outage must cost. */
export const solo = "solo";
/** This one has the interface Node as an @interfaceObject. */
export const extra = "extra";

export const entities = ["E0", "E1", "E2"] as const;
const values = ["V0", "V1"] as const;
export const possible: Record<string, readonly string[]> = { Node: ["E0", "E1"], Any: ["E1", "E2", "V0"] };
export const keys = ["id", "code", "slot { row } column"] as const;

/** One field of a @requires. */
export interface Input {
  field: Field;
  by?: number;
  /** What is required of the field's value, if that is an object. */
  beneath?: Field;
}

export interface Field {
  name: string;
  /** As in [E1!]. */
  type: string;
  named: string;
  subgraphs: string[];
  /** Fails for some objects. */
  flaky?: boolean;
  requires?: Input[];
  /** A field of the value that the first subgraph provides. */
  provides?: Field;
  /** The subgraph that still has an overridden version. */
  overrides?: string;
  inaccessible?: boolean;
}

export interface Model {
  fields: Record<string, Field[]>;
  /** For each entity, the keys that each subgraph has. */
  keys: Record<string, Record<string, readonly string[]>>;
}

export const isEntity = (name: string) => (entities as readonly string[]).includes(name);
export const isLeaf = (field: Field) => field.named === "String" || field.named === "Int";

export function randomModel(seed: string): Model {
  const random = new Random(seed);
  const owners = () => [...new Set([random.pick(shared), ...(random.chance(25) ? [random.pick(shared)] : [])])];
  const wrap = (named: string) => random.pick([named, named, `${named}!`, `[${named}]`, `[${named}!]!`]);
  const field = (name: string, named: string, subgraphs: string[]): Field => ({ name, named, type: wrap(named), subgraphs });
  const composites = [...entities, ...entities, ...values, "Node", "Any"];
  const model: Model = { fields: {}, keys: {} };

  for (const type of values) {
    // Each subgraph that has a value type has all of it, apart from the fields that split() moves.
    model.fields[type] = [field("f0", "String", [...shared]), field("f1", "Int", [...shared]), field("link", random.pick(entities), [...shared])];
  }
  for (const type of entities) {
    const home = random.pick(shared);
    model.keys[type] = Object.fromEntries(shared.map((name) => [name, name === home ? keys : [random.pick(keys)]]));
    const own = [0, 1, 2].map((i) => field(`f${i}`, random.pick(["String", "Int"]), owners()));
    own.push({ name: "scaled", named: "Int", type: "Int", subgraphs: owners() });
    own.push(...[0, 1, 2].map((i) => field(`r${i}`, random.pick(composites), owners())));
    own.push({ ...field("lone", "String", [solo]), type: random.pick(["String", "String", "String!"]) });
    own.push({ name: "loneRef", named: "E2", type: "E2", subgraphs: [solo] });
    own.push({ name: "secret", named: "Int", type: "Int", subgraphs: [random.pick(shared)], inaccessible: true });
    own.push({ name: "flaky", named: "Int", type: random.pick(["Int", "Int", "Int!"]), subgraphs: owners(), flaky: true });
    const moved = own[0] as Field;
    const from = random.pick(shared);
    if (moved.subgraphs.length === 1 && moved.subgraphs[0] !== from) moved.overrides = from;
    model.fields[type] = own;
  }
  for (const type of entities) addRequires(random, model, type);
  model.fields.Query = [
    ...composites.map((named, i) => field(`q${i}`, named, owners())),
    { name: "qLone", named: "E2", type: "E2", subgraphs: [solo] },
    { name: "qNodes", named: "Node", type: "[Node]", subgraphs: [extra] },
  ];
  model.fields.Mutation = entities.map((named, i) => field(`m${i}`, named, [random.pick(shared)]));
  for (const type of [...entities, "Query"]) addProvides(random, model, type);
  split(random, model);
  return model;
}

/** Adds fields that are computed from other subgraphs' fields, and so perhaps from each other. */
function addRequires(random: Random, model: Model, type: string) {
  const fields = model.fields[type] as Field[];
  for (const i of [0, 1, 2]) {
    const subgraph = random.pick(shared);
    // A hidden non-null field that fails would take its whole entity with it.
    const usable = (f: Field) => !f.subgraphs.includes(subgraph) && !f.overrides && !((f.flaky || f.subgraphs[0] === solo) && f.type.endsWith("!"));
    const requires: Input[] = [];
    for (const required of fields.filter((f) => usable(f) && random.chance(30))) {
      const beneath = isEntity(required.named) ? model.fields[required.named]?.find((f) => isLeaf(f) && !f.requires && f.name !== "scaled" && usable(f)) : undefined;
      if (isLeaf(required) || beneath) requires.push({ field: required, beneath, by: required.name === "scaled" ? i + 2 : undefined });
    }
    if (requires.length > 0) fields.push({ name: `sum${i}`, named: "String", type: "String", subgraphs: [subgraph], requires });
  }
}

function addProvides(random: Random, model: Model, type: string) {
  for (const field of model.fields[type] ?? []) {
    const subgraph = field.subgraphs[0] as string;
    if (!isEntity(field.named) || subgraph === solo || !random.chance(30)) continue;
    field.provides = model.fields[field.named]?.find((f) => f.name === "f1" && !f.subgraphs.includes(subgraph));
  }
}

/** Adds a type without a key whose fields are in different subgraphs, so that the field that holds it is fetched from each. */
function split(random: Random, model: Model) {
  model.fields.Split = shared.map((subgraph) => ({ name: `${subgraph}Part`, named: "String", type: random.pick(["String", "String!"]), subgraphs: [subgraph] }));
  model.fields.Split.push({ name: "link", named: "E0", type: "E0", subgraphs: ["b"] });
  for (const type of ["Query", "E1"]) model.fields[type]?.push({ name: "split", named: "Split", type: random.pick(["Split", "[Split!]"]), subgraphs: [...shared] });
}

export interface Row {
  __typename: string;
  id: number;
}

/** Returns a field's value, which depends only on what it is given. */
export function valueOf(parent: Row, field: Field, args: { by?: number | null; id?: string }): unknown {
  const random = new Random([parent.__typename, parent.id, field.name, args.id].join());
  if (field.flaky && random.chance(30)) throw new Error("flaky");
  const make = (type: string): unknown => {
    if (!type.endsWith("!") && random.chance(10)) return null;
    const bare = type.replace(/!$/, "");
    if (bare.startsWith("[")) return random.times(3, () => make(bare.slice(1, -1)));
    if (bare === "Int") return random.below(1000) * (args.by ?? 1);
    if (bare === "String") return `${field.name} "${random.below(1000)}"`;
    return { __typename: random.pick(possible[bare] ?? [bare]), id: random.below(30) };
  };
  // Two types of one interface never have the same id, since an @interfaceObject cannot tell them apart.
  const distinct = (v: unknown): unknown => {
    if (Array.isArray(v)) return v.map(distinct);
    const row = v as Row | null;
    return row?.__typename === "E0" || row?.__typename === "E1" ? { ...row, id: row.id - (row.id % 2) + Number(row.__typename[1]) } : v;
  };
  return distinct(make(field.type));
}

// Makes real Apollo subgraphs of a model, and the same schema uncut.
import { buildSubgraphSchema } from "@apollo/subgraph";
import { composeServices } from "@theguild/federation-composition";
import { buildSchema, isObjectType, parse, type GraphQLSchema } from "graphql";
import { extra, isEntity, possible, shared, solo, valueOf, type Field, type Input, type Model, type Row } from "./model.ts";

/** What the schemas' resolvers record, and what they are told. */
export interface World {
  writes: string[];
  soloIsDown: boolean;
}

type Args = { by?: number | null; id?: string };
/** A row in a subgraph also has its representation, or the field that it provides. */
type Source = Row & { given?: Record<string, unknown>; provided?: string };
type Resolvers = Record<string, (source: Source, args: Args) => unknown>;

const keyFields: Record<string, string> = { id: "ID!", code: "String!", slot: "Slot!", column: "Int!" };
const keyResolvers: Resolvers = {
  id: (row) => row.id,
  code: (row) => `c${row.id}`,
  slot: (row) => ({ row: Math.floor(row.id / 10) }),
  column: (row) => row.id % 10,
};
const note = (row: Row) => `note ${row.id}`;

function declare(type: string, field: Field): string {
  const args = field.name === "scaled" ? "(by: Int = 5)" : type === "Query" || type === "Mutation" ? "(id: ID!)" : "";
  return `${field.name}${args}: ${field.type}`;
}

const rootRow = (type: string, source: Source | undefined): Source => (type === "Query" || type === "Mutation" ? { __typename: type, id: 0 } : (source as Source));

/** Keeps what is required of a value, so that a representation and the uncut schema give the same text. */
function pick(value: unknown, read: (row: Source) => unknown): unknown {
  return Array.isArray(value) ? value.map((item) => pick(item, read)) : value === null ? null : read(value as Source);
}

export function uncut(model: Model, world: World): GraphQLSchema {
  const resolve = (row: Row, field: Field, args: Args): unknown => {
    if (world.soloIsDown && field.subgraphs[0] === solo) throw new Error("down");
    if (row.__typename === "Mutation") world.writes.push(field.name + args.id);
    if (!field.requires) return valueOf(row, field, args);
    const input = ({ field: required, by, beneath }: Input) => {
      const value = resolve(row, required, { by });
      return beneath ? pick(value, (inner) => resolve(inner, beneath, {})) : value;
    };
    return JSON.stringify(field.requires.map(input));
  };
  const types = Object.entries(model.fields).map(([type, fields]) => {
    const isNode = possible.Node?.includes(type);
    const lines = fields.filter((f) => !f.inaccessible).map((f) => declare(type, f));
    if (isEntity(type)) lines.push(...Object.entries(keyFields).map(([name, of]) => `${name}: ${of}`), isNode ? "note: String" : "");
    return `type ${type} ${isNode ? "implements Node" : ""} { ${lines.join(" ")} }`;
  });
  const schema = buildSchema(`${types.join("\n")} type Slot { row: Int! } interface Node { id: ID! note: String } union Any = ${possible.Any?.join("|")}`);
  for (const [name, fields] of Object.entries(model.fields)) {
    const type = schema.getType(name);
    if (!isObjectType(type)) continue;
    for (const defined of Object.values(type.getFields())) {
      const field = fields.find((f) => f.name === defined.name);
      defined.resolve = field ? (row: Source, args: Args) => resolve(rootRow(name, row), field, args) : (keyResolvers[defined.name] ?? note);
    }
  }
  return schema;
}

const link = `extend schema @link(url: "https://specs.apollo.dev/federation/v2.3",
  import: ["@key", "@shareable", "@external", "@requires", "@provides", "@override", "@inaccessible", "@interfaceObject"])`;

const requirement = ({ field, by, beneath }: Input) => field.name + (by ? `(by: ${by})` : "") + (beneath ? ` { ${beneath.name} }` : "");

/** Finds the row that a representation names, by whichever key it has. */
function rowOf(given: Record<string, unknown>, type?: string): Source {
  const { id, code, slot, column } = given as { id?: string; code?: string; slot?: { row: number }; column?: number };
  const number = id === undefined ? (code ? Number(code.slice(1)) : (slot?.row ?? NaN) * 10 + (column ?? NaN)) : Number(id);
  if (Number.isNaN(number)) throw new Error("no key");
  return { __typename: type ?? `E${number % 2}`, id: number, given };
}

interface Subgraph {
  name: string;
  sdl: string;
  schema: GraphQLSchema;
}

function cut(model: Model, name: string, world: World): Subgraph {
  // The fields that the subgraph only requires or provides.
  const external = new Set<Field>();
  for (const field of Object.values(model.fields).flat().filter((f) => f.subgraphs[0] === name)) {
    for (const input of field.requires ?? []) for (const f of [input.field, input.beneath]) if (f) external.add(f);
    if (field.provides) external.add(field.provides);
  }
  const provided = new Set(Object.values(model.fields).flat().map((f) => f.provides));
  const isShared = name !== solo;
  const resolvers: Record<string, Record<string, unknown>> = {};
  const types: string[] = [];
  for (const [type, fields] of Object.entries(model.fields)) {
    const lines: string[] = [];
    const own: Resolvers = (resolvers[type] = {});
    for (const field of fields) {
      const isOwner = field.subgraphs.includes(name);
      if (!isOwner && !external.has(field) && field.overrides !== name) continue;
      const first = field.subgraphs[0] === name;
      const directives = [
        external.has(field) && "@external",
        isOwner && (field.subgraphs.length > 1 || provided.has(field)) && "@shareable",
        isOwner && field.requires && `@requires(fields: "${field.requires.map(requirement).join(" ")}")`,
        isOwner && field.overrides && `@override(from: "${field.overrides}")`,
        isOwner && field.inaccessible && "@inaccessible",
        first && field.provides && `@provides(fields: "${field.provides.name}")`,
      ];
      lines.push([declare(type, field), ...directives.filter(Boolean)].join(" "));
      own[field.name] = (source, args) => {
        const row = rootRow(type, source);
        if (!isOwner && row.provided !== field.name) return `${name} was asked for what is not its own`;
        if (type === "Mutation") world.writes.push(field.name + args.id);
        const input = ({ field: required, beneath }: Input) => {
          const value = row.given?.[required.name];
          if (value === undefined) return "a required field was not sent";
          return beneath ? pick(value, (inner) => (inner as unknown as Record<string, unknown>)[beneath.name]) : value;
        };
        if (field.requires) return JSON.stringify(field.requires.map(input));
        const value = valueOf(row, field, args);
        return first && field.provides ? pick(value, (inner) => ({ ...inner, provided: field.provides?.name })) : value;
      };
    }
    let heading = `type ${type}`;
    if (isEntity(type)) {
      const keys = model.keys[type]?.[name] ?? ["id"];
      const isNode = isShared && possible.Node?.includes(type);
      // An implementation of an entity interface must have the interface's key.
      const all = [...new Set(isNode ? ["id", ...keys] : keys)];
      heading += `${isNode ? " implements Node" : ""} ${all.map((key) => `@key(fields: "${key}")`).join(" ")}`;
      for (const key of Object.keys(keyFields).filter((k) => all.some((text) => text.includes(k)))) {
        lines.push(`${key}: ${keyFields[key]}`);
        own[key] = keyResolvers[key] as Resolvers[string];
      }
      Object.assign(own, { __resolveReference: (given: Record<string, unknown>) => rowOf(given, type) });
    }
    if (lines.length > 0) types.push(`${heading} {\n  ${lines.join("\n  ")}\n}`);
    else delete resolvers[type];
  }
  if (isShared) {
    types.push(`type Slot @shareable { row: Int! } interface Node @key(fields: "id") { id: ID! } union Any = ${possible.Any?.join("|")}`);
    resolvers.Node = { __resolveReference: (given: Record<string, unknown>) => rowOf(given), __resolveType: (row: Row) => row.__typename };
  }
  return subgraph(name, types.join("\n"), resolvers);
}

function withInterfaceObject(model: Model): Subgraph {
  const field = model.fields.Query?.find((f) => f.subgraphs[0] === extra) as Field;
  return subgraph(extra, `type Query { ${declare("Query", field)} } type Node @key(fields: "id") @interfaceObject { id: ID! note: String }`, {
    Query: { [field.name]: (_: unknown, args: Args) => pick(valueOf({ __typename: "Query", id: 0 }, field, args), ({ id }) => ({ id })) },
    Node: { note, __resolveReference: ({ id }: { id: string }) => ({ id: Number(id) }) },
  });
}

function subgraph(name: string, types: string, resolvers: Record<string, Record<string, unknown>>): Subgraph {
  const sdl = `${link}\n${types}`;
  return { name, sdl, schema: buildSubgraphSchema([{ typeDefs: parse(sdl), resolvers: resolvers as never }]) };
}

/** Cuts a model into subgraphs that are served under an origin, each at its name, and composes them. */
export function compose(model: Model, origin: string, world: World): { subgraphs: Map<string, GraphQLSchema>; supergraph: string } {
  const all = [...[...shared, solo].map((name) => cut(model, name, world)), withInterfaceObject(model)];
  const result = composeServices(all.map(({ name, sdl }) => ({ name, typeDefs: parse(sdl), url: `${origin}/${name}` })));
  if (!result.supergraphSdl) throw new Error(result.errors?.map((error) => error.message).join("\n"));
  return { subgraphs: new Map(all.map(({ name, schema }) => [name, schema])), supergraph: result.supergraphSdl };
}


// One schema and one service, answered twice: by the gateway over HTTP, and by graphql-js.
import { buildSchema, isObjectType, type GraphQLFieldResolver, type GraphQLSchema } from "graphql";
import { Random } from "./random.ts";

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json | undefined };
type Row = { [key: string]: Json | undefined };

/** In a storm anything can fail. In a drizzle only nullable positions do, so null never propagates. */
export type Weather = "storm" | "drizzle";

const call = (name: string) => `@http(service: "world", get: "/${name}/{.id}")`;
const batch = `@http(service: "world", get: "/rows?id={$keys}&down={$args.down}")`;

const common = `
  id: ID!
  name: String
  size: Int!
  mood: Mood
  tags: [String!]
  echo(input: Filter, by: By, list: [[Int]] = [[1]]): Any ECHO
  friend: Thing FRIEND
  friends: [Thing!]! FRIENDS`;
const implemented = common
  .replace("ECHO", `@value(jq: "$args")`)
  .replace("FRIENDS", call("friends"))
  .replace("FRIEND", call("friend"));

export const sdl = `
scalar Any
enum Mood { GLAD SAD }
input Filter { first: Int! = 10, mood: Mood, ids: [ID!], and: Filter }
input By @oneOf { id: ID, ratio: Float }
interface Thing { ${common.replace(/ECHO|FRIENDS?/g, "")} }
union Either = Box | Ball
type Label { text: String!, weight: Float, sealed: Boolean!, box: Box @http(service: "world", get: "/box/{.boxId}") }
type Box implements Thing {
  ${implemented}
  label: Label!
  labels: [Label]
  grid: [[Int!]]
  count: Int! ${call("count")}
  either: Either ${call("either")}
  contents: [Either] ${call("contents")}
  shelf(down: Boolean! = false): Box ${batch} @batch(key: ".boxId", match: ".id", max: 3)
}
type Ball implements Thing {
  ${implemented}
  spin: Float
  home: Box! ${call("home")}
  boxes(down: Boolean! = false): [Box!] ${batch} @batch(key: ".boxIds", match: ".id", max: 3)
}
type Query {
  thing(id: ID!): Thing @http(service: "world", get: "/thing/{$args.id}")
  box(id: ID!): Box! @http(service: "world", get: "/box/{$args.id}")
  things(id: ID!): [Thing] @http(service: "world", get: "/things/{$args.id}")
}
type Mutation {
  pack(id: ID!): Box @http(service: "world", post: "/pack/{$args.id}")
  seal(id: ID!): Box! @http(service: "world", post: "/seal/{$args.id}")
}`;

/** Ids are "storm7" or "drizzle7", and lead only to ids of the same weather. */
class Maker {
  readonly #random: Random;
  readonly #weather: string;

  constructor(purpose: string, id: string) {
    this.#random = new Random(`${purpose}/${id}`);
    this.#weather = id.replace(/\d+$/, "");
  }

  id = (): string => this.#weather + this.#random.below(200);
  list = <T>(make: () => T): T[] => this.#random.times(3, make);
  fails = (required: boolean): boolean => (!required || this.#weather === "storm") && this.#random.chance(required ? 3 : 10);

  /** A good value, or now and then none, null, or one that no GraphQL server would take. */
  maybe(required: boolean, good: Json, bad: Json = null): Json | undefined {
    return this.fails(required) ? this.#random.pick([undefined, null, bad]) : good;
  }

  label(): Row {
    return {
      text: this.maybe(true, this.#random.pick(["plain", 'é "quoted"\n', ""]), {}),
      weight: this.maybe(false, this.#random.below(100) / 8, "heavy"),
      sealed: this.maybe(true, this.#random.chance(50), "yes"),
      boxId: this.maybe(false, this.id()),
    };
  }

  thing(type = this.#random.pick(["Box", "Ball"]), id = this.id()): Row {
    return {
      __typename: type,
      id,
      name: this.maybe(false, `${type} ${id}`, []),
      size: this.maybe(true, this.#random.below(50) - 5, this.#random.pick<Json>([1.5, 2 ** 31, "big"])),
      mood: this.maybe(false, this.#random.pick(["GLAD", "SAD"]), "glad"),
      tags: this.maybe(false, this.list(() => this.maybe(true, "tag") ?? null), 7),
      label: this.maybe(true, this.label()),
      labels: this.list(() => this.maybe(false, this.label()) ?? null),
      grid: this.list(() => this.maybe(false, this.list(() => this.maybe(true, 1) ?? null), 7) ?? null),
      spin: this.#random.below(10),
      boxId: this.maybe(false, this.id()),
      boxIds: this.maybe(false, this.list(this.id)),
    };
  }

  any = (required: boolean): Json => this.maybe(required, this.thing(), { __typename: "Label" }) ?? null;
}

const routes: Record<string, [required: boolean, make: (m: Maker) => Json]> = {
  thing: [false, (m) => m.any(false)],
  things: [false, (m) => m.list(() => m.any(false))],
  box: [true, (m) => m.thing("Box")],
  pack: [false, (m) => m.thing("Box")],
  seal: [true, (m) => m.thing("Box")],
  home: [true, (m) => m.thing("Box")],
  count: [true, (m) => m.maybe(true, 3, "three") ?? null],
  friend: [false, (m) => m.any(false)],
  friends: [true, (m) => m.list(() => m.any(true))],
  either: [false, (m) => m.any(false)],
  contents: [false, (m) => m.list(() => m.any(false))],
};

/** The service's reply for one route and id, or undefined when it fails. */
export function reply(route: string, id: string): Json | undefined {
  const [required, make] = routes[route] ?? [false, () => null];
  const maker = new Maker(route, id);
  return maker.fails(required) ? undefined : make(maker);
}

/** The rows of a batch. Some ids have none. */
export function rows(ids: string[]): Row[] {
  return ids.flatMap((id) => {
    const maker = new Maker("row", id);
    return maker.fails(false) ? [] : [maker.thing("Box", id)];
  });
}

type Resolver = GraphQLFieldResolver<Row, { writes: string[] }, { id?: string; down?: boolean }>;

function must<T>(value: T | undefined | false): T {
  if (value === undefined || value === false) throw new Error("the service failed");
  return value;
}

const byOwnId: Resolver = (parent, _, __, info) => must(reply(info.fieldName, parent.id as string));

const special: Record<string, Resolver> = {
  echo: (_, args) => args,
  box: (parent, args) => {
    const id = args.id ?? (parent.boxId as string | undefined);
    return id && must(reply("box", id));
  },
  shelf: (parent, { down }) => parent.boxId && must(!down && rows([parent.boxId as string]))[0],
  boxes: (parent, { down }) => {
    const ids = parent.boxIds as string[] | undefined;
    return ids?.length ? must(!down && rows(ids)) : ids;
  },
};

/** The same schema on graphql-js. Its context collects the writes, in order. */
export function reference(): GraphQLSchema {
  const schema = buildSchema(sdl, { assumeValidSDL: true });
  for (const type of Object.values(schema.getTypeMap())) {
    if (!isObjectType(type) || type.name.startsWith("__")) continue;
    for (const field of Object.values(type.getFields())) {
      const atRoot: Resolver = (_, { id = "" }, context) => {
        if (type.name === "Mutation") context.writes.push(`/${field.name}/${id}`);
        return must(reply(field.name, id));
      };
      const resolve = special[field.name] ?? (field.args[0]?.name === "id" ? atRoot : field.name in routes ? byOwnId : undefined);
      if (resolve) field.resolve = resolve;
    }
  }
  return schema;
}

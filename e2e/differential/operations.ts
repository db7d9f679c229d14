// Random valid operations over the world's schema.
import {
  doTypesOverlap,
  getNamedType,
  getNullableType,
  isCompositeType,
  isListType,
  isUnionType,
  type GraphQLCompositeType,
  type GraphQLField,
  type GraphQLSchema,
} from "graphql";
import { Random } from "./random.ts";
import type { Json, Weather } from "./world.ts";

export interface Operation {
  query: string;
  variables: Record<string, Json>;
}

/** For each variable, its declaration and the values that it may get. undefined leaves it out. */
const variables: Record<string, [string, (Json | undefined)[]]> = {
  $yes: ["Boolean! = true", [undefined, true, false]],
  $no: ["Boolean!", [false, false, true]],
  $first: ["Int", [undefined, 3, null]],
  $filter: ["Filter", [undefined, null, { mood: "SAD" }, { ids: 7, and: { first: 1, ids: ["a", 2] } }]],
  $by: ["By = {id: 1}", [undefined, { ratio: 2 }, null]],
};

/** Each field's argument lists. One alias always has the same list, so that fields can merge. */
const argumentLists: Record<string, string[]> = {
  echo: ["", "(input: $filter, by: $by)", "(list: 5, input: {first: $first, ids: 4})", "(list: [[$first], null, []], by: {ratio: 1})"],
  scaled: ["", "(by: 2)", "(by: $first)", "(by: null)"],
  shelf: ["", "", "", "(down: true)"],
  boxes: ["", "", "", "(down: true)"],
};

export class Generator {
  readonly #random: Random;
  readonly #schema: GraphQLSchema;
  readonly #weather: Weather;
  readonly #incremental: boolean;
  readonly #fragments: { on: GraphQLCompositeType; text: string }[] = [];
  readonly #depth: number;
  readonly #firstId: number;

  constructor(schema: GraphQLSchema, seed: string, weather: Weather, incremental: boolean, depth = 5) {
    this.#depth = depth;
    this.#random = new Random(seed);
    this.#schema = schema;
    this.#weather = weather;
    this.#incremental = incremental;
    this.#firstId = this.#random.below(10_000);
  }

  operation(): Operation {
    const writes = this.#random.chance(20);
    const root = this.#schema.getType(writes ? "Mutation" : "Query") as GraphQLCompositeType;
    const body = [this.#set(root, this.#depth), ...this.#fragments.map(({ on, text }, i) => `fragment F${i} on ${on.name} ${text}`)].join("\n");
    const used = Object.entries(variables).filter(([name]) => body.includes(name));
    const given = used.map(([name, [, values]]) => [name.slice(1), this.#random.pick(values)] as const);
    const declared = used.map(([name, [type]]) => `${name}: ${type}`).join(", ");
    return {
      query: `${writes ? "mutation" : "query"} ${declared && `(${declared})`} ${body}`,
      variables: Object.fromEntries(given.flatMap(([name, value]) => (value === undefined ? [] : [[name, value]]))),
    };
  }

  #set(type: GraphQLCompositeType, depth: number): string {
    const selection = () => (depth > 0 && this.#random.chance(isUnionType(type) ? 85 : 25) ? this.#fragment(type, depth) : this.#field(type, depth));
    return `{ ${[selection(), ...this.#random.times(3, selection)].join(" ")} }`;
  }

  #field(type: GraphQLCompositeType, depth: number): string {
    const fields = isUnionType(type) ? [] : Object.values(type.getFields());
    const composite = (field: GraphQLField<unknown, unknown>) => isCompositeType(getNamedType(field.type));
    const allowed = fields.filter((field) => depth > 0 || !composite(field));
    if (allowed.length === 0 || this.#random.chance(5)) return "__typename";

    const field = this.#random.pick(this.#random.chance(40) && allowed.some(composite) ? allowed.filter(composite) : allowed);
    const variant = this.#random.chance(60) ? 0 : this.#random.below(4);
    const args = field.args[0]?.name === "id" ? `(id: "${this.#weather}${this.#firstId + variant}")` : (argumentLists[field.name]?.[variant] ?? "");
    const stream = this.#incremental && isListType(getNullableType(field.type)) && variant > 0 ? ` @stream(initialCount: ${variant - 1})` : "";
    const inner = getNamedType(field.type);
    const set = isCompositeType(inner) ? this.#set(inner, depth - 1) : "";
    return `${variant ? `${field.name}${variant}: ` : ""}${field.name}${args}${stream}${this.#condition()} ${set}`;
  }

  #fragment(type: GraphQLCompositeType, depth: number): string {
    const fits = (other: GraphQLCompositeType) => doTypesOverlap(this.#schema, type, other);
    const defer = this.#incremental && type.name !== "Mutation" && this.#random.chance(60);
    const directives = this.#condition() + (defer ? this.#random.pick([" @defer", " @defer", " @defer(if: $yes)"]) : "");
    const known = this.#fragments.findIndex(({ on, text }) => fits(on) && text.length < 150);
    if (known >= 0 && this.#random.chance(30)) return `...F${known}${directives}`;

    const on = this.#random.pick(Object.values(this.#schema.getTypeMap()).filter(isCompositeType).filter(fits));
    const text = this.#set(on, depth - 1);
    if (this.#random.chance(40)) return `...F${this.#fragments.push({ on, text }) - 1}${directives}`;
    return `... ${on === type && this.#random.chance(50) ? "" : `on ${on.name}`}${directives} ${text}`;
  }

  #condition(): string {
    return this.#random.chance(12) ? this.#random.pick([" @skip(if: $no)", " @include(if: $yes)", " @skip(if: true)", " @include(if: $yes) @skip(if: $no)"]) : "";
  }
}

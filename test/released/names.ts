import type { Command } from "commander";
import * as z from "zod";
import { subcommands } from "../../cli/subcommands.ts";
import { valuesSchema } from "../../infra/chart/generate/values.ts";
import { engines, specSchema } from "../../shared/engines/all.ts";
import { memorySchema as retentionMemory } from "../../shared/engines/retention/snapshot.ts";
import { statusSchema } from "../../shared/model/status.ts";
import { emptyFleet } from "../functions/api/pages/example-fleet.ts";

/** A place, such as a subcommand, and the names that it takes or gives. */
type Group = [string, string[]];

/** All that a program may have been written against, by place. */
export function publicNames(): Record<string, string[]> {
  const memories = Object.entries(engines).map(([name, { membership }]) => [
    `memory ${name}`,
    membership.memory,
  ]);
  const schemas: Record<string, z.ZodType> = {
    chart: valuesSchema,
    spec: specSchema,
    status: statusSchema,
    "memory retention": retentionMemory,
    ...Object.fromEntries(memories),
  };
  return Object.fromEntries([
    ...subcommands().flatMap((command) => flagsOf("reknit", command)),
    ...routes(),
    ...Object.entries(schemas).map(([place, schema]) => [
      place,
      fieldsOf(z.toJSONSchema(schema, { io: "input" })),
    ]),
  ]);
}

function flagsOf(parent: string, command: Command): Group[] {
  const place = `${parent} ${command.name()}`;
  const flags = command.options.flatMap(({ short, long, envVar, argChoices = [] }) =>
    [short, long, envVar, ...argChoices.map((choice) => `${long}=${choice}`)].filter(
      (name) => name !== undefined,
    ),
  );
  return [[place, flags], ...command.commands.flatMap((each) => flagsOf(place, each))];
}

function routes(): Group[] {
  const { app } = emptyFleet();
  const { paths = {}, components } = app.getOpenAPI31Document({
    openapi: "3.1.0",
    info: { title: "", version: "" },
  });
  return [
    [
      "routes",
      [...new Set(app.routes.map(({ method, path }) => `${method}:${path}`))].filter(
        (route) => !/^ALL|\.(css|js)$/.test(route),
      ),
    ],
    ...Object.entries(paths).flatMap(([path, { get }]): Group[] =>
      get
        ? [
            [
              path,
              [
                ...(get.parameters ?? []).map((each) => `?${each["name"]}`),
                ...fieldsOf(get.responses?.[200]?.content?.["application/json"]?.schema),
              ],
            ],
          ]
        : [],
    ),
    ...Object.entries(components?.schemas ?? {}).map(([name, schema]): Group => [
      `API ${name}`,
      fieldsOf(schema),
    ]),
  ];
}

/** The dotted path of each field of a JSON Schema. Selectors are Kubernetes' own. */
function fieldsOf(schema: object = {}): string[] {
  const {
    properties = {},
    items,
    anyOf = [],
    oneOf = [],
    allOf = [],
  } = schema as z.core.JSONSchema.BaseSchema;
  const named = Object.entries(properties).flatMap(([name, field]) => {
    const inner = name === "selector" ? [] : fieldsOf(field as object);
    return inner.length > 0 ? inner.map((path) => `${name}.${path}`) : [name];
  });
  return [
    ...new Set([
      ...named,
      ...[items ?? [], anyOf, oneOf, allOf].flat().flatMap((each) => fieldsOf(each as object)),
    ]),
  ];
}

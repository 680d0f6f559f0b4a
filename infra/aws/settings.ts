import * as z from "zod";

const defaultStage = "prod";
/** CloudWatch Logs takes no others but 1096, which osls refuses. */
const logRetentions = [
  1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1827, 2192, 2557, 2922, 3288, 3653,
] as const;

const stageSchema = z
  .string()
  // With its function and region, a longer one would pass the 64 characters of a role's name.
  .regex(/^[a-z0-9][a-z0-9-]{0,19}$/, "The stage must be at most 20 lower-case letters, digits and dashes.")
  .refine(
    (stage) => !/^site(-|$)/.test(stage),
    'The stage cannot be "site": roles named reknit-site-* belong to sites.',
  );

/** A YAML list, or the comma-separated text of a flag. */
function listOf(pattern: RegExp, example: string): z.ZodType<string[]> {
  const hint = `must be text such as "${example}"`;
  return z.preprocess(
    (value) => (typeof value === "string" ? value.split(/[\s,]+/).filter(Boolean) : (value ?? [])),
    z.array(z.string(hint).regex(pattern, hint), hint),
  );
}

const paramsSchema = z
  .strictObject({
    alarmEmail: z.preprocess((value) => value || undefined, z.email().optional()),
    subnets: listOf(/^subnet-[0-9a-f]+$/, "subnet-0a1b2c3d"),
    securityGroups: listOf(/^sg-[0-9a-f]+$/, "sg-0a1b2c3d"),
    siteAccounts: listOf(/^\d{12}$/, "111122223333"),
    concurrency: z.coerce.number().int().min(2).max(1000),
    apiRate: z.coerce.number().int().min(1).max(2500),
    memoryMb: z.coerce.number().int().min(256).max(10_240),
    logDays: z.coerce.number().pipe(z.literal(logRetentions)),
    journalDays: z.coerce.number().int().min(1),
    existingTable: z.union([z.boolean(), z.stringbool()]),
  })
  .refine(
    ({ subnets, securityGroups }) => (subnets.length === 0) === (securityGroups.length === 0),
    "Give both subnets and securityGroups, or neither.",
  );

export type Settings = z.infer<typeof paramsSchema> & { stack: string };

const sourcesSchema = z.object({
  stage: stageSchema,
  /** From serverless.yml, by stage. */
  params: z.record(z.string(), z.record(z.string(), z.unknown())),
  flags: z.array(z.string().regex(/=/, "must be name=value")).default([]),
});

/** osls would pass over a misspelt name, and deploy without the setting. */
export function readSettings(
  sources: Partial<Record<keyof z.input<typeof sourcesSchema>, unknown>>,
): Settings {
  const { stage, params, flags } = parse(sourcesSchema, sources);
  const overrides = Object.fromEntries(flags.map((flag) => flag.split(/=(.*)/s, 2) as [string, string]));
  return {
    ...parse(paramsSchema, { ...params["default"], ...params[stage], ...overrides }),
    stack: stage === defaultStage ? "reknit" : `reknit-${stage}`,
  };
}

function parse<T>(schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new Error(`The stack's settings are wrong.\n${z.prettifyError(result.error)}`);
}

import { type Command, InvalidArgumentError, Option } from "commander";
import * as z from "zod";
import { durationSchema, milliseconds } from "../../shared/base/duration.ts";
import type { Filter } from "../../shared/inspect/replay/filter.ts";
import { functionNames, routes } from "../../shared/model/event.ts";
import { type ClusterKey, clusterKeySchema } from "../../shared/model/names.ts";
import { parseName, repeated } from "./parsers.ts";

export type ClusterPattern = Pick<ClusterKey, "name"> & Partial<ClusterKey>;

export interface FilterFlags extends Pick<Filter, "site" | "namespace" | "since" | "until"> {
  cluster?: ClusterPattern[];
  type?: string[];
}

const patternSchema = clusterKeySchema.partial({ site: true, namespace: true });
const instantSchema = z.union([z.iso.datetime({ offset: true }), z.iso.date()]);

export function filterOf({ site, namespace, cluster, type, since, until }: FilterFlags): Filter {
  if (since && until && since > until) throw new Error("--since is later than --until.");
  return { site, namespace, clusters: cluster, types: type, since, until };
}

export function parseCluster(text: string): ClusterPattern {
  const [name, namespace, site, ...extra] = text.split("/").toReversed();
  const pattern = patternSchema.safeParse({ site, namespace, name }).data;
  if (pattern && extra.length === 0) return pattern;
  throw new InvalidArgumentError("It must be NAME, NAMESPACE/NAME or SITE/NAMESPACE/NAME.");
}

export function withFilterFlags(command: Command, aboutSite = "only this site"): Command {
  return command
    .option(
      "--cluster <[[site/]namespace/]name>",
      "only this cluster; repeat it for more",
      repeated(parseCluster),
    )
    .option("-n, --namespace <name>", "only this namespace", parseName)
    .option("--site <name>", aboutSite, parseName)
    .addOption(typeOption());
}

export function typeOption(): Option {
  return new Option(
    "--type <type>",
    "only events of this type, such as pod.deleted; repeat it for more",
  ).argParser(repeated(parseType));
}

export function withTimeFlags(command: Command): Command {
  return command
    .option("--since <when>", "from this long ago (2h) or this time (2026-03-01T02:00Z)", parseTime)
    .option("--until <when>", "up to this long ago or this time", parseTime);
}

export function tableOption(): Option {
  return new Option("--table <name>", "with no file, read the journal in this DynamoDB table").env(
    "REKNIT_TABLE",
  );
}

/** By its full name, its short one, or its function's. */
function parseType(text: string): string {
  const shortOf = (type: string): string => type.replace("dev.reknit.", "");
  const name = functionNames.find((each) => each === text || shortOf(routes[each].type) === shortOf(text));
  if (name) return routes[name].type;
  throw new InvalidArgumentError(
    `It must be one of ${functionNames.map((each) => shortOf(routes[each].type)).join(", ")}.`,
  );
}

/** A time without a zone is refused: the journal is in UTC, and the person may not be. */
function parseTime(text: string): Date {
  if (durationSchema.safeParse(text).success) return new Date(Date.now() - milliseconds(text));
  const withSeconds = text.replace(
    /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d)?/,
    (_, day, time, seconds = ":00") => `${day}T${time}${seconds}`,
  );
  if (instantSchema.safeParse(withSeconds).success) return new Date(withSeconds);
  throw new InvalidArgumentError(
    "It must be a duration such as 2h, or a time with its zone such as 2026-03-01T02:00Z.",
  );
}

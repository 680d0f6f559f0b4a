import type { Template } from "../../lab/aws/template.ts";
import { assumed, type Place, prices } from "./prices.ts";

export const nothing = {
  sqsRequests: 0,
  invocations: 0,
  /** Passes that wait for their site one after another. Those that run side by side count once. */
  waves: 0,
  cpuMs: 0,
  /** Counted only where a function sleeps, as it does between a heal's rechecks. */
  wallMs: 0,
  writeUnits: 0,
  indexUnits: 0,
  readUnits: 0,
  storedBytes: 0,
  secretCalls: 0,
  logBytes: 0,
  sentBytes: 0,
  receivedBytes: 0,
  passes: 0,
  apiRequests: 0,
  portForwards: 0,
};
export type Usage = typeof nothing;

export function mapUsage(value: (name: keyof Usage) => number) {
  return Object.fromEntries(Object.keys(nothing).map((name) => [name, value(name as keyof Usage)])) as Usage;
}

export interface Shape {
  memoryMb: number;
  /** The round trips that a pass waits for, one after another. */
  trips: { aws: number; site: number };
}

/** Computing and waiting are added, though they overlap. */
export function billedMs(usage: Usage, { memoryMb, trips }: Shape, place: Place) {
  const computing = usage.cpuMs * Math.max(assumed.mbForOneCore / memoryMb, 1);
  const waiting =
    (usage.invocations + usage.waves) * trips.aws * assumed.awsRoundTripMs +
    usage.waves * trips.site * place.roundTripMs;
  return computing + waiting + usage.wallMs;
}

export function bill(usage: Usage, shape: Shape, place: Place) {
  const gb = (bytes: number) => bytes / 2 ** 30;
  const gbSeconds = (billedMs(usage, shape, place) / 1000) * (shape.memoryMb / 1024);
  return {
    SQS: usage.sqsRequests * (prices.sqsRequest + prices.sqsFairRequest),
    "Lambda calls": usage.invocations * prices.invocation,
    "Lambda time": gbSeconds * prices.gbSecond,
    "table writes": usage.writeUnits * prices.writeUnit,
    "index writes": usage.indexUnits * prices.writeUnit,
    "table reads": usage.readUnits * prices.readUnit,
    journal: gb(usage.storedBytes) * prices.tableGbMonth,
    "Secrets Manager": usage.secretCalls * prices.secretCall,
    logs: gb(usage.logBytes + usage.invocations * assumed.platformLogBytes) * prices.logGb,
    data: gb(usage.sentBytes) * place.sentGb + gb(usage.receivedBytes) * place.receivedGb,
  };
}

export const total = (lines: Record<string, number>) => Object.values(lines).reduce((a, b) => a + b, 0);

export function resourcesOf({ Resources }: Template, type: string) {
  return Object.values(Resources).filter(({ Type }) => Type === `AWS::${type}`);
}

/** What the stack costs with no cluster. */
export function fixedBill(template: Template, { metrics, secrets }: { metrics: number; secrets: number }) {
  const mappings = resourcesOf(template, "Lambda::EventSourceMapping");
  const alarms = resourcesOf(template, "CloudWatch::Alarm").length;
  const polls = mappings.length * assumed.idlePollsEachSecond * assumed.monthSeconds;
  // `EventCount` is five metrics of a queue's mapping that are charged as custom ones.
  const ofMappings = 5 * mappings.filter(({ Properties }) => Properties["MetricsConfig"]).length;
  return {
    [`polling ${mappings.length} idle queues`]: polls * prices.sqsRequest,
    [`${alarms} alarms`]: alarms * prices.alarm,
    [`${metrics} metrics of Reknit's`]: metrics * prices.metric,
    [`${ofMappings} metrics of Lambda's`]: ofMappings * prices.metric,
    [`${secrets} secrets`]: secrets * prices.secret,
  };
}

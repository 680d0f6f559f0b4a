import { BaseSequencer, type TestSpecification } from "vitest/node";

/** These take minutes, so one that started last would leave the other workers idle. */
const slowest = [
  "e2e/mysql/",
  "e2e/mongodb/",
  "e2e/redis-cluster/",
  "e2e/redis-sentinel/",
  "e2e/chart-healing",
];

function rank({ moduleId }: TestSpecification) {
  const at = slowest.findIndex((path) => moduleId.includes(path));
  return at === -1 ? slowest.length : at;
}

export class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}

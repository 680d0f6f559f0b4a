import { expect, test } from "vitest";
import { serverRuns } from "../../../shared/engine-kit/container.ts";
import { podSchema } from "../../../shared/kubernetes/objects.ts";

test("a sidecar sentinel runs although the Redis beside it has crashed", () => {
  const pod = podSchema.parse({
    metadata: { name: "node-0" },
    spec: {
      containers: [
        { name: "redis", ports: [{ containerPort: 6379 }] },
        { name: "sentinel", ports: [{ containerPort: 26379 }] },
      ],
    },
    status: {
      phase: "Running",
      podIP: "10.0.0.1",
      containerStatuses: [
        { name: "redis", state: { waiting: { reason: "CrashLoopBackOff" } } },
        { name: "sentinel", state: { running: {} } },
      ],
    },
  });

  expect([serverRuns(pod, 6379), serverRuns(pod, 26379)]).toEqual([false, true]);
});

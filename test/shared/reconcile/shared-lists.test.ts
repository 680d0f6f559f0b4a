import { expect, test } from "vitest";
import { pods } from "../../../shared/kubernetes/resources.ts";
import { withSharedLists } from "../../../shared/reconcile/shared-lists.ts";
import { kubernetesModel } from "../../models/kubernetes.ts";

test("lists that are asked for together share a request, and a later one has its own", async () => {
  const model = kubernetesModel();
  let requests = 0;
  model.before = () => void (requests += 1);
  const kubernetes = withSharedLists(model);
  const list = (namespace: string) => kubernetes.list(pods, { namespace });

  const together = [list("shop"), list("shop"), list("other")];
  expect(requests).toBe(2);

  // The first request is still on its way.
  await Promise.resolve();
  await Promise.all([...together, list("shop")]);
  expect(requests).toBe(3);
});

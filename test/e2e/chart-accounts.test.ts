import { expect, test } from "vitest";
import { kubernetesClient } from "../../shared/kubernetes/client.ts";
import { serverFromKubeconfig } from "../../shared/kubernetes/kubeconfig.ts";
import { nodes, pods, secrets } from "../../shared/kubernetes/resources.ts";
import { chartAccounts } from "../lab/chart/accounts.ts";
import { sandboxForTest } from "./harness/sandbox.ts";

test("the accounts that the lab's tests run Reknit on are no administrators", async () => {
  const lab = await sandboxForTest("accounts");
  const accounts = await chartAccounts(lab);
  const as = (kubeconfig: string) => kubernetesClient(serverFromKubeconfig({ kubeconfig }));
  const [forwarder, reconciler] = [as(accounts.forwarder), as(accounts.reconciler)];
  const { namespace } = lab;
  const forbidden = { status: 403 };

  expect(await forwarder.list(pods, { namespace })).toEqual([]);
  await expect(forwarder.get(secrets, { namespace, name: "any" })).rejects.toMatchObject(forbidden);
  expect(await reconciler.list(nodes, {})).not.toEqual([]);
  await expect(reconciler.list(secrets, { namespace })).rejects.toMatchObject(forbidden);
  await expect(reconciler.list(pods, {})).rejects.toMatchObject(forbidden);
});

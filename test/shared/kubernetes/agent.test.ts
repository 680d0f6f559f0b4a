import { once } from "node:events";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import type { TlsOptions, TLSSocket } from "node:tls";
import { expect, onTestFinished, test, vi } from "vitest";
import { WebSocketServer } from "ws";
import { apiAgent } from "../../../shared/kubernetes/agent.ts";
import { kubernetesClient } from "../../../shared/kubernetes/client.ts";
import { pods } from "../../../shared/kubernetes/resources.ts";
import { selfSignedCertificate } from "../../certificate.ts";

const certificate = await selfSignedCertificate();

/** An API server after one port-forward, and the spare connection that the client then opened. */
async function afterPortForward(serverOptions: TlsOptions = {}) {
  const connections: TLSSocket[] = [];
  const https = createServer({ ...certificate, ...serverOptions }, ({ socket }, response) => {
    const name = String(connections.indexOf(socket as TLSSocket));
    response.end(JSON.stringify({ metadata: { name } }));
  });
  https.on("secureConnection", (socket) => connections.push(socket));
  new WebSocketServer({ server: https }).on("connection", (tunnel) => tunnel.close());
  await once(https.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => https.close().closeAllConnections());

  const agent = apiAgent({ ca: certificate.cert });
  const url = `https://127.0.0.1:${(https.address() as AddressInfo).port}`;
  const clientWith = (identity = {}) =>
    kubernetesClient({ url, authorize: async () => ({ agent, ...identity }) });
  const pod = { namespace: "shop", name: "cache-0" };
  clientWith().connect(pod, 6379).resume();
  await expect.poll(() => connections).toHaveLength(2);
  return {
    agent,
    connections,
    spare: connections[1]!,
    /** Which connection the next request comes by: the port-forward's was 0, and the spare is 1. */
    nextUses: async (identity?: object) => Number((await clientWith(identity).get(pods, pod))?.metadata.name),
  };
}

test("the request after a port-forward waits for no handshake", async () => {
  const { nextUses } = await afterPortForward();

  expect([await nextUses(), await nextUses()]).toEqual([1, 1]);
});

test("a spare connection that the server has closed is not used", async () => {
  const { spare, nextUses } = await afterPortForward();
  await once(spare.end(), "close");

  expect(await nextUses()).toBe(2);
});

test("a read is repeated if its spare connection turns out to be dead", async () => {
  const { spare, nextUses } = await afterPortForward();
  // Before the client's event loop has turned, as after a freeze.
  spare.destroy();

  expect(await nextUses()).toBe(2);
});

test("a function that was frozen does not trust its spare connection", async () => {
  const { nextUses } = await afterPortForward();
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 60_000 });
  onTestFinished(() => void vi.useRealTimers());

  expect(await nextUses()).toBe(2);
});

test("a session is resumed, but a new client certificate gets a new connection and session", async () => {
  const { connections, spare, nextUses } = await afterPortForward();

  expect(await nextUses(certificate)).toBe(2);
  expect([spare.isSessionReused(), connections[2]?.isSessionReused()]).toEqual([true, false]);
});

test("keys are agreed on a quick curve", async () => {
  const { agent, nextUses } = await afterPortForward();
  await nextUses();
  const kept = () => Object.values(agent.freeSockets).flat()[0] as TLSSocket | undefined;

  await expect.poll(kept).toBeDefined();
  expect(kept()?.getEphemeralKeyInfo()).not.toMatchObject({ name: expect.stringMatching(/384|521/) });
});

test.each(["X25519", "P-256", "P-384", "P-521"])(
  "a server that takes only %s is reached",
  async (ecdhCurve) => {
    const { nextUses } = await afterPortForward({ ecdhCurve });

    expect(await nextUses()).toBe(1);
  },
);

import type { HttpReply, HttpRequest } from "../../shared/engine-kit/http.ts";
import type { Send } from "../../shared/engines/emqx/api.ts";
import { emqxEngine } from "../../shared/engines/emqx/engine.ts";
import { pods, secrets } from "../../shared/kubernetes/resources.ts";
import { answer, type Member, type Site } from "../lab/emqx/stand-in/api.ts";
import { blueGreen, labels, type RevisionOptions } from "./blue-green.ts";

export const operatorLabels = { ...labels, "apps.emqx.io/instance": "broker" };
export const nodeOf = (pod: string) => `emqx@${pod}.broker-headless.shop.svc.cluster.local`;

/** EMQX on a blue-green site. It answers with the lab stand-in's API, and a node runs while its pod exists. */
export function emqxSite(retention: object = {}, spec: object = {}, nodes: object = {}) {
  /** Each node's cluster, as the set of its members. */
  const clusters = new Map<string, Set<string>>();
  const broker = {
    apiKeys: "emqx-operator-controller:hunter2",
    /** Overrides what a pod says of a node. */
    says: (_pod: string, _node: string): Partial<Member> | undefined => undefined,
    /** Answers in the broker's place, or throws. */
    intercept: (_pod: string, _call: HttpRequest): HttpReply | undefined => undefined,
    replicas: undefined as Site[] | undefined,
    forcedOut: [] as string[],
  };

  const send: Send = async (_context, pod, call) => {
    const members = clusters.get(nodeOf(pod))!;
    const running = site.kubernetes.all(pods).map(({ metadata }) => nodeOf(metadata.name));
    const api = {
      self: nodeOf(pod),
      apiKeys: broker.apiKeys,
      replicas: broker.replicas,
      members: async () =>
        [...members].map((node) => ({ node, running: running.includes(node), ...broker.says(pod, node) })),
      async forceLeave(node: string) {
        broker.forcedOut.push(node);
        members.delete(node);
      },
    };
    return (
      broker.intercept(pod, call) ?? answer(api, { ...call, authorization: call.headers?.authorization })
    );
  };

  const emqx = { nodes: { selector: { matchLabels: labels }, ...nodes } };
  const site = blueGreen(retention, { emqx, ...spec }, { emqx: emqxEngine(send) });
  let cluster = new Set<string>();

  function putSecret(name: string, values: Record<string, string>) {
    const data = Object.entries(values).map(([key, value]) => [key, Buffer.from(value).toString("base64")]);
    site.kubernetes.put(secrets, { metadata: { name }, data: Object.fromEntries(data) });
  }
  putSecret("broker-bootstrap-api-key", { bootstrap_api_key: broker.apiKeys });

  function join(node: string) {
    clusters.set(node, cluster.add(node));
  }

  /** Starts a revision beside the others. Unless it is `alone`, it joins them. */
  function start(name: string, { alone = false, ...options }: RevisionOptions & { alone?: boolean } = {}) {
    site.advance(60_000);
    if (alone) cluster = new Set();
    site.declare(name, { labels: operatorLabels, ...options });
    site.sync(name);
    for (let ordinal = 0; ordinal < (options.replicas ?? 2); ordinal += 1) join(nodeOf(`${name}-${ordinal}`));
  }

  function rollOut(names: string, options?: Parameters<typeof start>[1]) {
    for (const name of names.split(" ")) {
      start(name, options);
      for (const old of site.sets()) if (old !== name) site.scale(old, 0);
    }
  }

  /** The newest cluster's members, by the first label of their hosts. */
  const members = () => [...cluster].map((node) => node.split(/[@.]/)[1]!).toSorted();
  return {
    ...site,
    send,
    broker,
    putSecret,
    join,
    start,
    rollOut,
    members,
    autoclean: (pod: string) => cluster.delete(nodeOf(pod)),
  };
}
export type EmqxSite = ReturnType<typeof emqxSite>;

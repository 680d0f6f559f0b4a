import { expect } from "vitest";
import { emqxEngine } from "../../../shared/engines/emqx/engine.ts";
import { pods } from "../../../shared/kubernetes/resources.ts";
import { type EmqxSite, emqxSite, nodeOf } from "../../models/emqx.ts";
import type { Cluster, Fixture } from "../fixture.ts";

export const emqx: Fixture<Cluster & { site: EmqxSite }> = {
  async healthy() {
    const site = emqxSite();
    site.rollOut("a");
    await site.pass();
    const podNames = () => site.kubernetes.all(pods).map(({ metadata }) => metadata.name);
    return {
      site,
      serve: () => (site.broker.says = () => ({ sessions: 40 })),
      commands: () => site.broker.forcedOut,
      expectWhole: () => expect(site.members()).toEqual(podNames().toSorted()),
    };
  },
  faults: {
    "a rollout leaves stopped nodes behind": ({ site }) => site.rollOut("b"),
  },
  lastingFaults: {
    NoCoreRunning: ({ site }) => site.removePods("a"),
    ClusterSplit: ({ site }) => (site.broker.says = (pod, node) => ({ running: node === nodeOf(pod) })),
  },
  specFor: (nodes) => ({ nodes }),
  protocols: ["http"],

  async withReplies(say) {
    const site = emqxSite();
    site.start("v1");
    const engine = emqxEngine(async (...call) => {
      const reply = await site.send(...call);
      return { ...reply, body: JSON.stringify(say(JSON.parse(reply.body))) };
    });
    return { site, engine, heard: '"node_status":"running"' };
  },
};

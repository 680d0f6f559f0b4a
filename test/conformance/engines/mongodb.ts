import { expect } from "vitest";
import type { Dial } from "../../../shared/engines/mongodb/client.ts";
import { blankSite, healthySite, type Site } from "../../shared/engines/mongodb/site.ts";
import type { Cluster, Fixture } from "../fixture.ts";

export const mongodb: Fixture<Cluster & { site: Site }> = {
  async healthy() {
    const site = await healthySite({ replicas: 4 });
    return {
      site,
      elapse: site.elapse,
      serve: () => site.db.write(),
      commands: () => site.wire.sent,
      expectWhole() {
        expect(site.isWhole()).toBe(true);
        expect(site.db.lackedBy(site.primary()!)).toEqual([]);
      },
    };
  },
  faults: {
    "the StatefulSet gains two members": ({ site }) => site.scale(6),
    "a member is scaled away": ({ site }) => site.scale(3),
    "half of the members are scaled away, with the majority"({ site }) {
      site.scale(2);
      site.elapse(11);
    },
    "every member's name changes": ({ site }) => site.moveToService("peers"),
    "one member's name changes": ({ site }) => site.moveToService("peers", ["db-3"]),
  },
  lastingFaults: {
    NoPrimary({ site }) {
      for (const pod of ["db-0", "db-1"]) site.db.kill(pod);
    },
    WritesLocked: ({ site }) => (site.db.at("db-0").locked = true),
  },
  specFor: (members) => ({ members }),
  protocols: ["mongodb"],

  async withReplies(say) {
    const through =
      (dial: Dial): Dial =>
      async (...target) => {
        const { client, refusal } = await dial(...target);
        return { refusal, client: { command: async (command) => say(await client.command(command)) } };
      };
    const site = blankSite({ through });
    site.form();
    return { site, engine: site.engines!["mongodb"]!, heard: "db-1.db.shop.svc" };
  },
};

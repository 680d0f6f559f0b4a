import { remember } from "../../../engine-kit/actions.ts";
import type { Finding, Repair } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { Command } from "../commands.ts";
import type { Memory } from "../snapshot.ts";
import { formerMasters, missingWithClaims } from "./absent.ts";
import { formatAddress } from "./addresses.ts";
import { copyId, isGivenUp, isKept, wouldLoseData } from "./copies.ts";
import { winningEpoch } from "./election.ts";
import type { Takeover } from "./states.ts";
import { hasGroupToKeep, memoryOf, monitor, processOf, replicate, toRedis } from "./steps.ts";
import { follows, type Redis, type View } from "./view.ts";

/** The replicas are moved before the sentinels, so that none is left to sync with whatever returns at the old address. */
export function takeOver(view: View, takeover: Takeover): Repair {
  const { cluster, memory } = view;
  const { target, risks } = takeover;
  const followers = followersOf(view, takeover);
  const givenUp = followers.filter(
    (server) => wouldLoseData(view, server, target) || isGivenUp(view, server),
  );
  const weighed = [...view.replicas, ...followers].filter(({ keys }) => keys > 0);
  const histories = [...new Set(weighed.map(({ replid }) => replid))];
  const intent = {
    target: processOf(target),
    followed: target.upstream && formatAddress(target.upstream),
    oldMaster: memory.intent?.oldMaster ?? formerMasters(view)[0],
    followers: givenUp.map(({ runId }) => runId),
    ...(histories.length > 0 && { histories }),
  };
  const settled = memoryAfter(view, takeover, givenUp);
  const epoch = winningEpoch(view);
  const commands: Command[] = [
    ...(target.upstream ? [promote(view, takeover)] : []),
    ...followers
      .filter((follower) => !follows(view, follower, target))
      .map((follower) => replicate(view, follower, target)),
    ...view.sentinels.known.map((sentinel) =>
      monitor(view, sentinel, target, { epoch: hasGroupToKeep(sentinel) ? epoch : undefined }),
    ),
  ];
  return {
    id: `takeover/${target.name}`,
    process: target.runId,
    risk: risks.join(" ") || undefined,
    resumes: memory.intent?.target.runId === target.runId || undefined,
    actions: [
      remember(
        cluster,
        { ...settled, formed: memory.formed, givenUp: memory.givenUp, intent },
        `Record that ${target.name} is to be the master.`,
      ),
      ...commands,
      remember(cluster, settled, `Record that ${target.name} is the master.`),
    ],
  };
}

function memoryAfter(view: View, { target, provisional, cause }: Takeover, replaced: Redis[]): Memory {
  const memory = memoryOf(view, target);
  const givenUp = [...new Set([...(memory.givenUp ?? []), ...replaced.map(copyId)])];
  const promoted = cause === "form" || cause === "promote";
  return {
    ...memory,
    master: memory.master && {
      ...memory.master,
      ...(promoted && { forkedFrom: memory.master.forkedFrom ?? target.forkedFrom, provisional }),
    },
    givenUp: givenUp.length > 0 ? givenUp : undefined,
  };
}

function promote(view: View, { cause, target }: Takeover): Command {
  const running = view.redis.unknown.map(({ metadata }) => metadata.name);
  const absent = missingWithClaims(view).filter((name) => !running.includes(name));
  return {
    verb: "promote",
    ...toRedis(target, whyPromoted[cause]),
    replicas: view.replicas.filter((server) => server !== target).map(processOf),
    sentinels: view.watchers.map(({ name }) => name),
    ...(absent.length > 0 && { absent }),
  };
}

const whyPromoted: Record<Takeover["cause"], string> = {
  form: "Every Redis is empty and unattached, and this one comes first.",
  promote: "The master's process has ended, and no replica is further ahead.",
  regroup: "It is the master.",
  resume: "An earlier pass began this promotion.",
};

/** A server with data that the target may lack stays as it is, unless a person has read of that risk. */
function followersOf(view: View, { cause, target, risks }: Takeover): Redis[] {
  const isInRisk = (server: Redis): boolean =>
    cause === "regroup" && risks.length > 0 && server.upstream !== undefined && !isKept(view, server);
  return view.redis.known.filter(
    (server) => server !== target && (!wouldLoseData(view, server, target) || isInRisk(server)),
  );
}

export function explainTakeover(view: View, { cause, target, provisional }: Takeover): Finding {
  if (provisional) {
    const message = `Pods that may hold newer data cannot start until ${target.name} is Ready, which it is only with a master. It is to be the master until they are back.`;
    return finding("NoMaster", message);
  }
  switch (cause) {
    case "form":
      return view.memory.formed
        ? finding(
            "DataLost",
            `Every Redis is empty, although the cluster had been formed. It can be formed again around ${target.name}.`,
          )
        : finding("NotFormed", `Every Redis is blank. ${target.name} is to be the first master.`);
    case "promote":
      return finding(
        "NoMaster",
        `There is no master. Of the replicas that answer, ${target.name} is furthest ahead.`,
      );
    case "regroup":
      return finding(
        "SentinelsDisagree",
        `${target.name} is the only master, but the sentinels do not name it. They must all be told of it, together.`,
      );
    case "resume":
      return finding(
        "PromotionUnfinished",
        `An earlier pass began to promote ${target.name}, and did not finish.`,
      );
  }
}

import { readyCondition } from "../../shared/reconcile/status.ts";
import { epoch, resetClock, runClock, sleep } from "./clock.ts";
import { diceFor } from "./dice.ts";
import { watchWrites, type WriteWatch } from "./durability.ts";
import { commonFaults } from "./faults.ts";
import { watchOutages, watchPages } from "./liveness.ts";
import { startReknit } from "./reknit.ts";
import { type Play, sparesReknit } from "./rota.ts";
import { newStage, type Stage, type World } from "./stage.ts";
import { cassandraWorld } from "./worlds/cassandra.ts";
import { mongodbWorld } from "./worlds/mongodb.ts";
import { mysqlWorld } from "./worlds/mysql.ts";
import { oceanbaseWorld } from "./worlds/oceanbase.ts";
import { redisClusterWorld } from "./worlds/redis-cluster.ts";
import { redisWorld } from "./worlds/redis.ts";
import { emqxWorld, retentionWorld } from "./worlds/revisions.ts";

const worlds = {
  redis: redisWorld,
  "redis-cluster": redisClusterWorld,
  mysql: mysqlWorld,
  oceanbase: oceanbaseWorld,
  cassandra: cassandraWorld,
  emqx: emqxWorld,
  retention: retentionWorld,
  mongodb: mongodbWorld,
};

/** Long enough to wait out an OceanBase bootstrap whose outcome was lost, or the breaker. */
const settleWithinMs = 20 * 60_000;
/** A finding counts once a pass after the last fault has made it, and it has then stood this long. */
const findingCountsAfterMs = 40_000;

/** One cluster's life: a storm of faults, then calm. The same seed gives the same trace. */
export async function simulate({ world: name, seed }: Play) {
  const stage = newStage(diceFor(seed), sparesReknit(seed));
  resetClock(stage.dice);
  const world = worlds[name](stage);
  const { site } = world;
  site.kubernetes.sharesReads = true;
  let ending: string | undefined;
  const checkOutage = watchOutages(world, stage);
  const pages = watchPages(world, stage);
  void live(world, stage, pages.isUndecided).then((how) => (ending = how));

  function goesOn() {
    world.check?.();
    checkOutage();
    pages.check();
    if (site.now() - epoch > 4 * settleWithinMs) stage.foul("whole or asking", "the run does not end");
    return !ending && !stage.broken;
  }
  // A model that throws fails this seed by name, and the other seeds still run.
  const onError = (error: unknown) => stage.foul("the models hold", String(error));
  process.on("unhandledRejection", onError);
  await runClock((now) => site.advance(now - site.now()), goesOn).catch(onError);
  process.off("unhandledRejection", onError);
  const { trace, tally, broken } = stage;
  return { trace, broken, ending, tally: [...tally] };
}

async function live(world: World, stage: Stage, isPageUndecided: () => boolean) {
  const { dice } = stage;
  const common = commonFaults(world, stage);
  const writes = watchWrites(world, stage);
  stage.destroying = (move) => writes.excuse(move);
  // A few kinds of fault, repeated, reach states that an even mix of all of them does not.
  const kinds = Object.entries({ ...world.faults, ...(!stage.sparesReknit && common.faults) });
  const faults = Array.from({ length: dice.span(3, 12) }, () => dice.pick(kinds));
  let ambushesLeft = 3;

  function strike(choice: typeof kinds) {
    for (let tries = 0; tries < 10; tries += 1) {
      const [name, fault] = dice.pick(choice);
      const struck = stage.destroying(fault);
      if (!struck) continue;
      stage.struckAt = Date.now();
      stage.note(stage.aim ? "ambush" : "fault", `${name}: ${struck}`);
      return stage.count(name);
    }
  }
  function tick() {
    if (common.hinders() || stage.keptAwaySince !== undefined) stage.hinderedAt = Date.now();
    world.tick();
    writes.check();
  }
  stage.ambush = (actions) => {
    if (!stage.stormy || stage.acting.size !== 1) return;
    stage.aim = JSON.stringify(actions);
    if (dice.chance(0.25) && ambushesLeft-- > 0) strike(kinds);
    stage.aim = "";
    if (dice.chance(0.15)) tick();
  };

  const keepTicking = (): void => void stage.afterActions(1000, tick).then(keepTicking);
  keepTicking();
  startReknit(world, stage, common, writes);
  if (world.startsWhole && (await settle(world, stage, writes)) !== "whole")
    stage.foul("whole or asking", "the cluster did not come up, with no fault");

  stage.stormy = true;
  for (let left = dice.span(2, 10); left > 0; left -= 1)
    await stage.afterActions(dice.span(20, 20_000), () => strike(faults));
  do await sleep(dice.span(500, 10_000));
  while (stage.unfinished > 0);
  stage.stormy = false;
  stage.note("world", "faults stop");
  const ending = await settle(world, stage, writes);
  if (ending === "whole") writes.checkWhole();
  while (isPageUndecided()) await sleep(2000);
  return ending === "whole" && stage.lostWrites ? "whole, after a fault destroyed writes" : ending;
}

const isWholeAndReady = (world: World) =>
  readyCondition(world.site.status())?.status === "True" &&
  world.isWhole() &&
  (world.takesWrites?.() ?? true);

/** Waits until the cluster is whole and says so, or has a critical finding that stands. */
async function settle(world: World, stage: Stage, writes: WriteWatch) {
  const began = Date.now();
  let askingSince = Infinity;
  while (Date.now() - began < settleWithinMs) {
    await sleep(2000);
    if (isWholeAndReady(world) && writes.hadItsLook()) return "whole";
    const { findings = [] } = world.site.status();
    const asking = stage.lastLook > began && findings.find(({ severity }) => severity === "critical");
    askingSince = asking ? Math.min(askingSince, Date.now()) : Infinity;
    if (asking && Date.now() - askingSince > findingCountsAfterMs) return `asks for a person: ${asking.code}`;
  }
  for (const { severity, code, message } of world.site.status().findings ?? [])
    stage.note("status", `${severity} ${code}: ${message}`);
  const state = world.isWhole() ? "whole, but not Ready" : "not whole";
  stage.foul(
    "whole or asking",
    `${settleWithinMs / 60_000} minutes on, it is ${state}, and no finding is critical`,
  );
  return "stuck";
}

import { targetOf } from "../../../engine-kit/actions.ts";
import type { Service } from "../../../kubernetes/objects.ts";
import type { Finding } from "../../../model/plan.ts";
import { formatSelector } from "../../../model/selector.ts";
import type { ServicesSeen, WantedService } from "../needs.ts";
import { leadsTo, membersOf, selects } from "../selection.ts";

type Check = (service: Service, wanted: WantedService, seen: ServicesSeen) => Fault | undefined;

interface Fault {
  code: string;
  evidence: string;
  remedy: string;
}

const editSelector = "Correct its selector, or delete it and Reknit creates it again.";

const notHeadless: Check = ({ spec }, { headless }) => {
  if (!headless || spec.clusterIP === "None") return undefined;
  return {
    code: "ServiceNotHeadless",
    evidence: `is not headless (type ${spec.type}${spec.clusterIP ? `, cluster IP ${spec.clusterIP}` : ""})`,
    remedy:
      "A cluster IP cannot be changed. Once no client holds that address, delete the Service, and Reknit creates it headless.",
  };
};

const hidesUnreadyPods: Check = ({ spec }, { publishNotReadyAddresses }) => {
  if (!publishNotReadyAddresses || spec.publishNotReadyAddresses) return undefined;
  return {
    code: "ServiceHidesUnreadyPods",
    evidence: "hides pods that are not ready, so members cannot find each other after they all restart",
    remedy: "Set spec.publishNotReadyAddresses to true.",
  };
};

const missesMembers: Check = (service, { statefulSets, narrowedTo }, { group }) => {
  const missed = membersOf(group, statefulSets).find(
    ({ labels }) => !selects(service, { ...labels, ...narrowedTo }),
  );
  if (!missed) return undefined;
  const selector = describeSelector(service) || "none";
  return {
    code: "ServiceSelectorWrong",
    evidence: `does not select ${missed.name} (selector: ${selector})`,
    remedy: editSelector,
  };
};

const takesOutsiders: Check = (service, { narrowedTo = {}, statefulSets }, { outsiders }) => {
  const { selector } = service.spec;
  // Other pods do no harm behind a governing Service: they get no name from it.
  if (!selector || statefulSets) return undefined;
  const code = "ServiceSelectorWrong";
  if (Object.entries(narrowedTo).some(([key, value]) => selector[key] !== value)) {
    const evidence = `also selects pods that lack ${formatSelector({ matchLabels: narrowedTo })}`;
    return { code, evidence, remedy: editSelector };
  }
  const taken = outsiders.find(({ labels }) => selects(service, labels));
  return taken && { code, evidence: `selects ${taken.name}, which is no member`, remedy: editSelector };
};

/** A headless Service gives addresses, and its clients choose the port themselves. */
const missesPort: Check = ({ spec }, { headless, ports }, { group }) => {
  if (headless || spec.clusterIP === "None") return undefined;
  const missed = ports.find(({ port }) => !spec.ports.some((entry) => leadsTo(entry, port, group)));
  return (
    missed && {
      code: "ServicePortMissing",
      evidence: `has no port that leads to port ${missed.port} of the pods`,
      remedy: "Add that port.",
    }
  );
};

const checks = [notHeadless, hidesUnreadyPods, missesMembers, takesOutsiders, missesPort];

/** What is wrong with a Service that exists. */
export function faultsOf(service: Service, wanted: WantedService, seen: ServicesSeen): Finding[] {
  return checks
    .flatMap((check) => check(service, wanted, seen) ?? [])
    .map(({ code, evidence, remedy }) => ({
      code,
      severity: "warning",
      message: `Service ${wanted.name} ${evidence}. It is needed so that ${wanted.purpose}. Reknit never edits a Service. ${remedy}`,
      target: targetOf("Service", service),
    }));
}

function describeSelector({ spec }: Service): string {
  return Object.entries(spec.selector ?? {})
    .map(([key, value]) => `${key}=${value}`)
    .toSorted()
    .join();
}

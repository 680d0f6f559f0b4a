import { seconds } from "../../base/duration.ts";
import { createObject, targetOf } from "../../engine-kit/actions.ts";
import type { Snapshot } from "../../engine-kit/concern.ts";
import { merge, notReady, type PlanPart } from "../../engine-kit/plan-parts.ts";
import type { Service } from "../../kubernetes/objects.ts";
import { type ClusterRef, labelValueSchema } from "../../model/names.ts";
import type { Finding, Plan } from "../../model/plan.ts";
import { formatSelector, type Labels, matches, type Selector } from "../../model/selector.ts";
import { finding } from "./catalogue.ts";
import type { Needs, ServicesDefinition, ServicesSeen, WantedService } from "./needs.ts";
import { leadsTo, membersOf, selectorFor, selects } from "./selection.ts";

type Code = Parameters<typeof finding>[0];

/** Stricter than most names: no dot, and a letter first. */
const serviceNamePattern = /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/;

/** Creates each wanted Service that is missing, and reports what is wrong with each that exists. */
export function plan<Spec, Extra>(
  definition: ServicesDefinition<Spec, Extra>,
  { cluster, spec, seen }: Snapshot<Spec, ServicesSeen<Extra>>,
): Plan<never> {
  // A Service made from a mistyped selector would stay wrong, since none is ever edited.
  if (membersOf(seen.group).length === 0)
    return notReady("NoPods", "No Service is made until the selector matches a pod or a workload.");

  const needs = definition.needs({ cluster, spec, ...seen });
  const services = seen.services ?? (needs.presumeMissing ? [] : undefined);

  function review(need: WantedService): PlanPart {
    const service = services?.find(({ metadata }) => metadata.name === need.name);
    if (service?.metadata.deletionTimestamp) return { findings: [terminating(service)] };
    if (service) return { findings: faultsOf(service, need, seen) };
    const namesakes = needs.wanted.filter(({ name }) => name === need.name);
    if (namesakes[0] !== need) return {};
    const publishNotReadyAddresses = namesakes.some((namesake) => namesake.publishNotReadyAddresses);
    return create({ ...need, publishNotReadyAddresses }, cluster, definition.selector(spec), seen);
  }

  const { findings, repairs } = merge(
    ...(services ? needs.wanted.map(review) : []),
    { findings: seen.services ? [] : [servicesUnknown(needs)] },
    needs,
  );
  return {
    ...stateOf(findings, seen.services && needs.wanted),
    findings,
    repairs,
    lookAgainMs: findings.some(({ code }) => code === "ServiceTerminating") ? seconds(2) : needs.lookAgainMs,
  };
}

function stateOf(findings: Finding[], checked?: WantedService[]): Pick<Plan, "state" | "summary" | "ready"> {
  const fault = findings.find(({ severity }) => severity !== "info");
  if (fault) return { state: fault.code, summary: `${fault.message.split(". ")[0]}.`, ready: false };
  if (!checked) return { state: "Unknown", summary: "The Services are unknown.", ready: false };
  const summary = checked.length > 0 ? `Services in place: ${namesOf(checked)}.` : "No Service is needed.";
  return { state: "Healthy", summary, ready: true };
}

/** Creates a missing Service, or says why it cannot be made. */
function create(wanted: WantedService, cluster: ClusterRef, group: Selector, seen: ServicesSeen): PlanPart {
  const { name, purpose, statefulSets } = wanted;
  const why = `It is needed so that ${purpose}.`;
  const missing = (code: Code, more = ""): PlanPart => ({
    findings: [
      finding(code, `Service ${name} does not exist. ${why}${more}`, { target: { kind: "Service", name } }),
    ],
  });

  if (!serviceNamePattern.test(name)) {
    const source = statefulSets ? "the StatefulSet another serviceName" : "the StatefulCluster another name";
    const more = ` Reknit cannot create it: a Service's name has at most 63 letters, digits and dashes, and starts with a letter. Give ${source}.`;
    return missing("ServiceNameInvalid", more);
  }

  const selector = selectorFor(wanted, group, seen.group);
  // Other pods do no harm behind a governing Service: they get no name from it.
  const outsiders = statefulSets ? [] : seen.outsiders;
  const outsider = outsiders.find(({ labels }) => matches({ matchLabels: selector }, labels));
  if (Object.keys(selector).length === 0 || outsider) {
    const evidence = outsider ? `would also select ${outsider.name}` : "are none";
    const more = ` Reknit cannot create it: a Service selects only by equal labels, and those that all members share ${evidence}. Give the members a label of their own, and put it in matchLabels.`;
    return missing("ServiceSelectorImpossible", more);
  }

  const actions = [createObject("Service", manifest(wanted, selector, cluster), why)];
  return { ...missing("ServiceMissing"), repairs: [{ id: `create-service/${name}`, actions }] };
}

/** It has no owner, so that deleting the StatefulCluster takes nothing away from clients. */
function manifest(
  { name, headless, publishNotReadyAddresses, ports, narrowedTo }: WantedService,
  selector: Labels,
  cluster: ClusterRef,
): Parameters<typeof createObject>[1] {
  const madeFor = { "reknit.dev/cluster": cluster.name };
  const fitsInLabel = labelValueSchema.safeParse(cluster.name).success;
  const labels = { "app.kubernetes.io/managed-by": "reknit", ...(fitsInLabel && madeFor) };
  const metadata = { name, labels, annotations: madeFor };
  return {
    metadata,
    spec: {
      ...(headless && { clusterIP: "None" }),
      publishNotReadyAddresses,
      selector: { ...selector, ...narrowedTo },
      ports,
    },
  };
}

/** What is wrong with a Service that exists. */
function faultsOf(service: Service, wanted: WantedService, seen: ServicesSeen): Finding[] {
  const { type, clusterIP, publishNotReadyAddresses, ports } = service.spec;
  const faults: Finding[] = [];
  function add(code: Code, evidence: string): void {
    const message = `Service ${wanted.name} ${evidence}. It is needed so that ${wanted.purpose}. Reknit never edits a Service. ${finding.entries[code]?.advice}`;
    faults.push(finding(code, message, { target: targetOf("Service", service) }));
  }

  const isHeadless = clusterIP === "None";
  if (wanted.headless && !isHeadless)
    add(
      "ServiceNotHeadless",
      `is not headless (type ${type}${clusterIP ? `, cluster IP ${clusterIP}` : ""})`,
    );
  if (wanted.publishNotReadyAddresses && !publishNotReadyAddresses) {
    const evidence =
      "hides pods that are not ready, so members cannot find each other after they all restart";
    add("ServiceHidesUnreadyPods", evidence);
  }
  for (const evidence of [missedMember(service, wanted, seen), takenOutsider(service, wanted, seen)])
    if (evidence) add("ServiceSelectorWrong", evidence);
  // A headless Service gives addresses, and its clients choose the port themselves.
  const missed = wanted.ports.find(({ port }) => !ports.some((entry) => leadsTo(entry, port, seen.group)));
  if (missed && !wanted.headless && !isHeadless)
    add("ServicePortMissing", `has no port that leads to port ${missed.port} of the pods`);
  return faults;
}

function missedMember(service: Service, wanted: WantedService, { group }: ServicesSeen): string | undefined {
  const members = membersOf(group, wanted.statefulSets);
  const missed = members.find(({ labels }) => !selects(service, { ...labels, ...wanted.narrowedTo }));
  const selector = Object.entries(service.spec.selector ?? {}).map(([key, value]) => `${key}=${value}`);
  return missed && `does not select ${missed.name} (selector: ${selector.toSorted().join() || "none"})`;
}

function takenOutsider(service: Service, wanted: WantedService, seen: ServicesSeen): string | undefined {
  const { narrowedTo = {}, statefulSets } = wanted;
  const { selector } = service.spec;
  if (!selector || statefulSets) return undefined;
  if (Object.entries(narrowedTo).some(([key, value]) => selector[key] !== value))
    return `also selects pods that lack ${formatSelector({ matchLabels: narrowedTo })}`;
  const taken = seen.outsiders.find(({ labels }) => selects(service, labels));
  return taken && `selects ${taken.name}, which is no member`;
}

function terminating(service: Service): Finding {
  const message = `Service ${service.metadata.name} is being deleted. Reknit creates it again once it is gone. If this lasts, check its finalizers.`;
  return finding("ServiceTerminating", message, { target: targetOf("Service", service) });
}

function servicesUnknown({ wanted, presumeMissing }: Needs): Finding {
  const needed = wanted.length > 0 ? ` If the namespace has none, it lacks ${namesOf(wanted)}.` : "";
  const meaning = presumeMissing
    ? "Reknit takes the namespace to have none."
    : `Reknit cannot tell whether any is missing.${needed}`;
  const message = `The files hold no Services, so ${meaning} If you left them out, add services to the dump.`;
  return finding("ServicesUnknown", message);
}

function namesOf(wanted: WantedService[]): string {
  return [...new Set(wanted.map(({ name }) => name))].join(", ");
}

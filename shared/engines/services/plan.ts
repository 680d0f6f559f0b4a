import { seconds } from "../../base/duration.ts";
import { targetOf } from "../../engine-kit/actions.ts";
import type { Snapshot } from "../../engine-kit/concern.ts";
import type { Service } from "../../kubernetes/objects.ts";
import type { Finding, Plan, Repair } from "../../model/plan.ts";
import type { Selector } from "../../model/selector.ts";
import type { Needs, ServicesDefinition, ServicesSeen, WantedService } from "./needs.ts";
import { faultsOf } from "./plan/faults.ts";
import { provide } from "./plan/missing.ts";
import { membersOf } from "./selection.ts";

interface Review {
  findings: Finding[];
  repairs: Repair[];
}

export function plan<Spec, Extra>(
  definition: ServicesDefinition<Spec, Extra>,
  snapshot: Snapshot<Spec, ServicesSeen<Extra>>,
): Plan<never> {
  const { cluster, spec, seen } = snapshot;
  if (membersOf(seen.group).length === 0) {
    // A Service made from a mistyped selector would stay wrong, since none is ever edited.
    const summary = "No Service is made until the selector matches a pod or a workload.";
    return { state: "NoPods", summary, ready: false, findings: [], repairs: [] };
  }

  const needs = definition.needs({ cluster, spec, ...seen });
  const services = seen.services ?? (needs.presumeMissing ? [] : undefined);
  const own = services
    ? review(needs.wanted, services, definition.selector(spec), snapshot)
    : { findings: [], repairs: [] };
  const unknown = seen.services ? [] : [servicesUnknown(needs)];
  const findings = [...own.findings, ...unknown, ...(needs.findings ?? [])];
  return {
    ...verdict(findings, seen.services && needs.wanted),
    findings,
    repairs: [...own.repairs, ...(needs.repairs ?? [])],
    lookAgainMs: findings.some(({ code }) => code === "ServiceTerminating") ? seconds(2) : needs.lookAgainMs,
  };
}

function review(
  wanted: WantedService[],
  services: Service[],
  selector: Selector,
  { cluster, seen }: Snapshot<unknown, ServicesSeen>,
): Review {
  const reviews = wanted.map((need): Review => {
    const service = services.find(({ metadata }) => metadata.name === need.name);
    if (service?.metadata.deletionTimestamp) return { findings: [terminating(service)], repairs: [] };
    if (service) return { findings: faultsOf(service, need, seen), repairs: [] };

    const namesakes = wanted.filter(({ name }) => name === need.name);
    if (namesakes[0] !== need) return { findings: [], repairs: [] };
    const publishNotReadyAddresses = namesakes.some((namesake) => namesake.publishNotReadyAddresses);
    const { finding, repair } = provide({ ...need, publishNotReadyAddresses }, cluster, selector, seen);
    return { findings: [finding], repairs: repair ? [repair] : [] };
  });
  return {
    findings: reviews.flatMap(({ findings }) => findings),
    repairs: reviews.flatMap(({ repairs }) => repairs),
  };
}

function servicesUnknown({ wanted, presumeMissing }: Needs): Finding {
  const needed = wanted.length > 0 ? ` If the namespace has none, it lacks ${namesOf(wanted)}.` : "";
  const meaning = presumeMissing
    ? "Reknit takes the namespace to have none."
    : `Reknit cannot tell whether any is missing.${needed}`;
  const message = `The files hold no Services, so ${meaning} If you left them out, add services to the dump.`;
  return { code: "ServicesUnknown", severity: "info", message };
}

function namesOf(wanted: WantedService[]): string {
  return [...new Set(wanted.map(({ name }) => name))].join(", ");
}

function terminating(service: Service): Finding {
  return {
    code: "ServiceTerminating",
    severity: "warning",
    message: `Service ${service.metadata.name} is being deleted. Reknit creates it again once it is gone. If this lasts, check its finalizers.`,
    target: targetOf("Service", service),
  };
}

function verdict(findings: Finding[], checked?: WantedService[]): Pick<Plan, "state" | "summary" | "ready"> {
  const fault = findings.find(({ severity }) => severity !== "info");
  if (fault) return { state: fault.code, summary: `${fault.message.split(". ")[0]}.`, ready: false };
  if (!checked) return { state: "Unknown", summary: "The Services are unknown.", ready: false };
  const summary = checked.length > 0 ? `Services in place: ${namesOf(checked)}.` : "No Service is needed.";
  return { state: "Healthy", summary, ready: true };
}

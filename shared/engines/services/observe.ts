import type { Context } from "../../engine-kit/concern.ts";
import { listRelevantOnceKnown, readGroup, unlessAbsentFromFiles } from "../../engine-kit/read-group.ts";
import type { Service } from "../../kubernetes/objects.ts";
import { isLive } from "../../kubernetes/pod-state.ts";
import { pods, services } from "../../kubernetes/resources.ts";
import { type Labels, matches, type Selector } from "../../model/selector.ts";
import type { Labelled, ServicesDefinition, ServicesSeen } from "./needs.ts";
import { equalitiesOf, membersOf, selectorFor, selects } from "./selection.ts";

export async function observe<Spec, Extra>(
  definition: ServicesDefinition<Spec, Extra>,
  context: Context<Spec>,
): Promise<ServicesSeen<Extra>> {
  const { cluster, spec } = context;
  const selector = definition.selector(spec);
  const lenient = withAbsentKindsEmpty(context);
  const needing = readGroup(lenient, selector).then(async (group) => {
    const extra = (await definition.extra?.observe(lenient, group)) as Extra;
    const members = membersOf(group);
    const wanted = members.length > 0 ? definition.needs({ cluster, spec, group, extra }).wanted : [];
    const isRelevant = (service: Service): boolean =>
      wanted.some(({ name }) => name === service.metadata.name) ||
      members.some(({ labels }) => selects(service, labels));
    return { group, extra, wanted, isRelevant };
  });
  const [{ group, extra, wanted, isRelevant }, all] = await Promise.all([
    needing,
    unlessAbsentFromFiles(listRelevantOnceKnown(context, services, async () => (await needing).isRelevant)),
  ]);
  // A namespace can hold thousands of Services, and a snapshot must stay small.
  const relevant = all?.filter(isRelevant);
  const reading = wanted
    .filter(({ statefulSets }) => !statefulSets)
    .map((need) => {
      const service = relevant?.find(({ metadata }) => metadata.name === need.name);
      const labels = service ? service.spec.selector : selectorFor(need, selector, group);
      return readOutsider(lenient, labels ?? {}, selector);
    });
  return { group, services: relevant, outsiders: (await Promise.all(reading)).flat(), extra };
}

/** StatefulSets alone, or pods alone, are enough to say which Services are needed. */
function withAbsentKindsEmpty<Spec>(context: Context<Spec>): Context<Spec> {
  const { kubernetes } = context;
  return {
    ...context,
    kubernetes: {
      get: (resource, ref) => kubernetes.get(resource, ref),
      list: async (resource, query) => (await unlessAbsentFromFiles(kubernetes.list(resource, query))) ?? [],
    },
  };
}

async function readOutsider(
  { kubernetes, cluster }: Context,
  matchLabels: Labels,
  group: Selector,
): Promise<Labelled[]> {
  const { labels: required, exact } = equalitiesOf(group);
  const withinGroup = exact && matches({ matchLabels: required }, matchLabels);
  if (withinGroup || Object.keys(matchLabels).length === 0) return [];
  const found = await kubernetes.list(pods, { namespace: cluster.namespace, selector: { matchLabels } });
  const outsider = found.find((pod) => isLive(pod) && !matches(group, pod.metadata.labels));
  return outsider ? [{ name: outsider.metadata.name, labels: outsider.metadata.labels }] : [];
}

import { type Labels, matches, type Selector } from "../../model/selector.ts";
import { multimap } from "./multimap.ts";

export interface SelectorIndex<Entry> {
  add(entry: Entry): void;
  delete(entry: Entry): void;
  matching(labels: Labels): Entry[];
}

/** Where a selector that only excludes is filed: every object has to be tried against it. */
const anything = "";

export function labelTerms(labels: Labels): string[] {
  return Object.entries(labels).map(([key, value]) => `${key}=${value}`);
}

/** Files each selector under its least crowded requirement, so that few are tried against an object in vain. */
export function selectorIndex<Entry extends { selector: Selector }>(): SelectorIndex<Entry> {
  const filed = multimap<Entry>();
  const crowd = (terms: string[]): number => Math.max(...terms.map((term) => filed.get(term).size));
  return {
    add(entry) {
      const [quietest = [anything]] = requiredTerms(entry.selector).toSorted((a, b) => crowd(a) - crowd(b));
      filed.add(quietest, entry);
    },
    delete: (entry) => filed.delete([anything, ...requiredTerms(entry.selector).flat()], entry),
    matching: (labels) =>
      [anything, ...Object.keys(labels), ...labelTerms(labels)]
        .flatMap((term) => [...filed.get(term)])
        .filter(({ selector }) => matches(selector, labels)),
  };
}

/** For each requirement that asks for a label, the terms of which a matching object must have one. */
function requiredTerms({ matchLabels = {}, matchExpressions = [] }: Selector): string[][] {
  const expressions = matchExpressions.flatMap(({ key, operator, values = [] }) => {
    if (operator === "In") return [values.map((value) => `${key}=${value}`)];
    return operator === "Exists" ? [[key]] : [];
  });
  return [...labelTerms(matchLabels).map((term) => [term]), ...expressions];
}

// A StatefulSet finds its pods and claims by name alone: `<set>-<ordinal>` and `<template>-<set>-<ordinal>`.

/** The name without its ordinal, or "" if it ends in none. */
export function stemOf(name: string): string {
  return /^(.+)-(?:0|[1-9]\d*)$/.exec(name)?.[1] ?? "";
}

/** The template and the StatefulSet that a claim is named after. Of `data` and `data-log`, the longer wins. */
export function originOf(claim: string, templates: string[]): { template: string; set: string } | undefined {
  const stem = stemOf(claim);
  const [template] = templates
    .filter((name) => stem.startsWith(`${name}-`))
    .toSorted((a, b) => b.length - a.length);
  return template === undefined ? undefined : { template, set: stem.slice(template.length + 1) };
}

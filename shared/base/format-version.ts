/** Why this Reknit cannot read what a later release stored. Undefined if `version` is not past `known`. */
export function tooNew(what: string, version: unknown, known: number): string | undefined {
  if (typeof version !== "number" || version <= known) return undefined;
  return `${what} is in format version ${version}, and this Reknit reads version ${known}. Upgrade Reknit.`;
}

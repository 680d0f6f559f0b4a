import type { Candidate } from "../../engine-kit/discovery/layout.ts";
import { unlessForbidden } from "../../engine-kit/read-group.ts";
import type { Kubernetes } from "../../kubernetes/api.ts";
import type { CredentialsSpec } from "../../model/pod-group.ts";

export interface Reader {
  kubernetes: Pick<Kubernetes, "get" | "list">;
  /** Undefined if the Secret does not exist. Rejects if that cannot be known. */
  secretKeys(namespace: string, name: string): Promise<string[] | undefined>;
}

export function candidateOf(
  reader: Reader,
  seen: Pick<Candidate, "name" | "pods" | "neighbours">,
  notes: Set<string>,
): Candidate {
  const { namespace } = seen.pods[0];

  async function exists({ secret, passwordKey, usernameKey }: CredentialsSpec): Promise<boolean | undefined> {
    const keys = await unlessForbidden(reader.secretKeys(namespace, secret).then((found) => found ?? []));
    return keys && [passwordKey, usernameKey ?? passwordKey].every((key) => keys.includes(key));
  }

  async function credentials(
    ...given: (CredentialsSpec | undefined)[]
  ): Promise<CredentialsSpec | undefined> {
    const guesses = given.filter((guess) => guess !== undefined);
    const answers = await Promise.all(guesses.map(exists));
    const found = guesses[answers.indexOf(true)];
    const unchecked = guesses[answers.indexOf(undefined)];
    const [likeliest] = guesses;
    if (found || !likeliest) return found;
    notes.add(
      unchecked
        ? `Secret ${unchecked.secret} could not be seen. Check that it exists, with the key ${unchecked.passwordKey}.`
        : `There is no Secret ${likeliest.secret} with the key ${likeliest.passwordKey}. Add credentials if the servers need them.`,
    );
    return unchecked;
  }

  return {
    ...seen,
    credentials,
    read: (resource, name) => unlessForbidden(reader.kubernetes.get(resource, { namespace, name })),
    note: (text) => void notes.add(text),
  };
}

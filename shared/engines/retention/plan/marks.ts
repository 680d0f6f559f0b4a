import * as z from "zod";
import type { Metadata } from "../../../kubernetes/objects.ts";

export const keepAnnotation = "reknit.dev/keep";
export const stampAnnotation = "reknit.dev/retired";

const timeSchema = z.iso.datetime();

/** Any value keeps it, so a slip of the pen loses nothing. Only "false" does not. */
export function isPinned({ annotations }: Metadata): boolean {
  return (annotations[keepAnnotation] ?? "false") !== "false";
}

/** The value that a claim gets from its kept StatefulSet. Only that very StatefulSet can take it away again. */
export function keptWith({ name, uid }: Metadata): string {
  return `with StatefulSet ${name} uid=${uid}`;
}

/** A restored object has another UID, and a StatefulSet that ran again has another generation. */
export function stampFor({ uid, generation = 0 }: Metadata, time: string): string {
  return `${time} uid=${uid} generation=${generation}`;
}

/** When it was first seen retired, if its stamp is its own and still holds. */
export function stampedAt(metadata: Metadata): string | undefined {
  const stamp = metadata.annotations[stampAnnotation];
  const time = timeSchema.safeParse(stamp?.split(" ")[0]).data;
  return time !== undefined && stamp === stampFor(metadata, time) ? time : undefined;
}

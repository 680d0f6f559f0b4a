import * as z from "zod";

const idShape = /^(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(\d\d)-(\d{3})$/;

/** An id is a time in UTC, such as 20260301-020455-120, so an incident is found without an index. */
export const incidentIdSchema = z
  .string()
  .regex(idShape, "must be an incident's id, such as 20260301-020455-120")
  .refine((id) => z.iso.datetime().safeParse(timeOfId(id)).success, "must hold a real date and time");

export function idOfTime(time: string | number): string {
  return new Date(time).toISOString().replaceAll(/[-:Z]/g, "").replaceAll(/[T.]/g, "-");
}

export function timeOfId(id: string): string {
  return id.replace(idShape, "$1-$2-$3T$4:$5:$6.$7Z");
}

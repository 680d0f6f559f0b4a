import { GetItemCommand } from "@aws-sdk/client-dynamodb";
import * as z from "zod";
import { itemKey, type Table } from "./table.ts";

const responseSchema = z.object({ headers: z.object({ date: z.string() }) });

/** The time, to compare with what AWS has stamped. A person's machine may be minutes off, so a reply's date corrects it. */
export async function awsTime({ client, name: TableName }: Table): Promise<Date> {
  // Any read will do, and no site has this name.
  const command = new GetItemCommand({ TableName, Key: itemKey("site", "-") });
  let dated = Number.NaN;
  command.middlewareStack.add(
    (next) => async (call) => {
      const result = await next(call);
      dated = Date.parse(responseSchema.safeParse(result.response).data?.headers.date ?? "");
      return result;
    },
    { step: "deserialize" },
  );
  const began = Date.now();
  await client.send(command);
  const now = Date.now();
  if (Number.isNaN(dated)) return new Date(now);
  // The date is in whole seconds, and is as old as the call at most.
  return new Date(Math.min(Math.max(now, dated), dated + 1000 + now - began));
}

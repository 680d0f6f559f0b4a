import * as z from "zod";
import { podGroupSchema } from "../../model/pod-group.ts";

export const emqxSpecSchema = z
  .strictObject({
    nodes: podGroupSchema.describe(
      "The broker's pods, of every revision. Credentials are an API key: the key as the user and its secret as " +
        "the password, or with no user, lines of key:secret. Without them, the operator's bootstrap key is used.",
    ),
  })
  .describe("An EMQX 5 cluster.");
export type EmqxSpec = z.infer<typeof emqxSpecSchema>;

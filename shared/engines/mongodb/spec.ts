import * as z from "zod";
import { objectNameSchema } from "../../model/names.ts";
import { podGroupSchema } from "../../model/pod-group.ts";

export const defaultPort = 27_017;
export const defaultUser = "root";

export const mongodbSpecSchema = z
  .strictObject({
    members: podGroupSchema.describe(
      "The pods of one replica set, arbiters too. The port is 27017 and the user root, unless given. The user is one of the admin database.",
    ),
    setName: z
      .string()
      .min(1)
      .max(128)
      .optional()
      .describe(
        "The set's name, as in --replSet. It is needed only to initiate servers that ask for a login, since they do not tell it.",
      ),
    clusterDomain: objectNameSchema
      .optional()
      .describe(
        "The cluster's DNS domain. By default it is the one in the members' names, or else cluster.local.",
      ),
    configuredBy: z
      .enum(["reknit", "operator"])
      .optional()
      .describe(
        "Who may change the set's configuration. By default it is the operator if the pods show one, and otherwise Reknit.",
      ),
  })
  .describe("A MongoDB replica set that is not part of a sharded cluster.");
export type MongodbSpec = z.infer<typeof mongodbSpecSchema>;

import * as z from "zod";
import { objectNameSchema } from "../../model/names.ts";
import { credentialsSchema, podGroupSchema } from "../../model/pod-group.ts";

export const defaultPort = 3306;

export const mysqlSpecSchema = z
  .strictObject({
    members: podGroupSchema.describe(
      "The pods of one group. The port is 3306 and the user root, unless given.",
    ),
    recoveryCredentials: credentialsSchema
      .optional()
      .describe(
        "The account that members copy data from each other with. It is given to a member that has none, and used for a clone. By default, the members' credentials.",
      ),
    keepDataOf: objectNameSchema
      .optional()
      .describe(
        "The pod whose data wins where Reknit will not choose, such as after a split. The plan that follows needs approval.",
      ),
  })
  .describe("MySQL Group Replication, single- or multi-primary.");
export type MysqlSpec = z.infer<typeof mysqlSpecSchema>;

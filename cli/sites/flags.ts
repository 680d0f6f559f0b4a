import * as z from "zod";
import { uniqueIdSchema } from "../../shared/adapters/aws/sites/record.ts";

export const principalArn =
  /^arn:aws[a-z-]*:iam::(?<account>\d{12}):(?<kind>role|user)\/([!-~]+\/)?(?<name>[\w+=,.@-]+)$/;

export const principalSchema = z
  .string()
  .refine(
    (text) => principalArn.test(text) || uniqueIdSchema.safeParse(text).success,
    "must be an IAM role's or user's ARN, or its unique id (AROA… or AIDA…)",
  );

export const imageSchema = z
  .string()
  .regex(/^\w[\w.:/-]*$/, "must be REPOSITORY or REPOSITORY:TAG")
  .transform((image) => ({
    repository: image.replace(/:[^/:]+$/, ""),
    tag: /:([^/:]+)$/.exec(image)?.[1],
  }));

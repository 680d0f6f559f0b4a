import { lambdaStack } from "../shared/adapters/aws/lambda.ts";
import { sweepHandler } from "../shared/adapters/aws/sweep.ts";

export const handler = sweepHandler(lambdaStack());

import { handle } from "hono/aws-lambda";
import { lambdaStack } from "../shared/adapters/aws/lambda.ts";
import { createApp } from "./api/app.ts";
import { awsDependencies } from "./api/aws.ts";

export const handler = handle(createApp(awsDependencies(lambdaStack())));

import "../shared/base/seldom-warm.ts";
import { lambdaRuntime } from "../shared/adapters/aws/lambda.ts";
import { reconcileOn } from "../shared/runtime/handler.ts";

export const handler = reconcileOn("statefulset-replaced", lambdaRuntime());

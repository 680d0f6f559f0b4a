import { json } from "node:stream/consumers";
import pMap from "p-map";
import * as z from "zod";
import { hasStatus } from "../../base/errors.ts";
import { permissions } from "../../engines/permissions.ts";
import type { Permission } from "../../kubernetes/permissions.ts";
import { statefulClusters } from "../../kubernetes/resources.ts";
import { type ApiServer, request } from "../../kubernetes/transport.ts";

const answerWithinMs = 15_000;
const reviewSchema = z.object({ status: z.object({ allowed: z.boolean() }) });

/** One verb on one resource, in one namespace or in all. */
export interface Need extends Omit<Permission, "verbs" | "clusterScoped"> {
  verb: string;
  namespace?: string;
}

export interface SiteCheck {
  crdInstalled: boolean;
  tried: number;
  missing: Need[];
}

/** Asks the API server whether its caller has each of the reconciler's permissions. It changes nothing. */
export async function checkSite(server: ApiServer, namespaces: string[]): Promise<SiteCheck> {
  const crdInstalled = await servesCrd(server);
  return { crdInstalled, ...(await checkPermissions(server, permissions.reconciler, namespaces)) };
}

export async function checkPermissions(
  server: ApiServer,
  wanted: Permission[],
  namespaces: string[],
): Promise<Pick<SiteCheck, "tried" | "missing">> {
  const needs = wanted.flatMap(({ verbs, clusterScoped, ...rest }) =>
    (clusterScoped || namespaces.length === 0 ? [undefined] : namespaces).flatMap((namespace) =>
      verbs.map((verb) => ({ verb, namespace, ...rest })),
    ),
  );
  const allowed = await pMap(needs, (need) => isAllowed(server, need), { concurrency: 8 });
  return { tried: needs.length, missing: needs.filter((_, index) => !allowed[index]) };
}

async function servesCrd(server: ApiServer): Promise<boolean> {
  const path = `/apis/${statefulClusters.apiVersion}`;
  try {
    await json(await request(server, { path, signal: AbortSignal.timeout(answerWithinMs) }));
    return true;
  } catch (error) {
    if (hasStatus(error, 404)) return false;
    throw error;
  }
}

async function isAllowed(
  server: ApiServer,
  { group, verb, namespace, name, ...need }: Need,
): Promise<boolean> {
  const [resource, subresource] = need.resource.split("/");
  const response = await request(server, {
    method: "POST",
    path: "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
    body: {
      apiVersion: "authorization.k8s.io/v1",
      kind: "SelfSubjectAccessReview",
      spec: { resourceAttributes: { group, resource, subresource, verb, namespace, name } },
    },
    signal: AbortSignal.timeout(answerWithinMs),
  });
  return reviewSchema.parse(await json(response)).status.allowed;
}

import * as z from "zod";
import { durationSchema } from "../../../shared/base/duration.ts";
import { dnsLabelSchema, objectNameSchema } from "../../../shared/model/names.ts";
import { portSchema } from "../../../shared/model/pod-group.ts";

/** Helm's way to leave a text out is to make it empty. */
function emptyOr(pattern: RegExp): z.ZodString {
  return z.string().regex(new RegExp(`^(${pattern.source})?$`));
}

const anyObject = z.looseObject({});
const texts = z.record(z.string(), z.string());
const objectName = emptyOr(/[a-z0-9]([-.a-z0-9]*[a-z0-9])?/).max(253);

/** values.yaml says what each one means. */
export const valuesSchema = z.strictObject({
  mode: z.enum(["standalone", "forwarder"]),
  site: emptyOr(/[a-z0-9]([-a-z0-9]*[a-z0-9])?/).max(63),
  namespaces: z.array(dnsLabelSchema).meta({ uniqueItems: true }),
  image: z.strictObject({
    // A colon may come before a registry's port, but not before a tag.
    repository: emptyOr(/([\w.-]+(:\d+)?\/)?[a-z0-9][a-z0-9._/-]*/),
    tag: emptyOr(/\w[\w.-]*(@sha256:[0-9a-f]{64})?/),
    pullPolicy: z.enum(["IfNotPresent", "Always", "Never"]),
    pullSecrets: z.array(objectNameSchema),
  }),
  aws: z.strictObject({
    region: emptyOr(/[a-z]+(-[a-z]+)+-\d+/),
    queueUrlPrefix: emptyOr(/https?:\/\/[^\s/@]+\/\d+\/[\w-]*/),
    roleArn: emptyOr(/arn:[a-z-]+:iam::\d{12}:role\/\S+/),
    existingSecret: objectName,
  }),
  reconciler: z.strictObject({
    // Groups such as system:authenticated would give these powers to everyone.
    group: z.string().meta({ not: { pattern: "^system:" } }),
    createToken: z.boolean(),
    readNodes: z.boolean(),
    remoteApproval: z.boolean(),
  }),
  alerts: z.strictObject({ existingSecret: objectName }),
  dashboard: z.strictObject({
    enabled: z.boolean(),
    port: portSchema.min(1024),
    signIn: z.strictObject({ existingSecret: objectName }),
    ingress: z.strictObject({
      enabled: z.boolean(),
      host: objectName,
      className: objectName,
      tlsSecret: objectName,
      annotations: texts,
    }),
  }),
  crd: z.strictObject({ install: z.boolean() }),
  admissionPolicy: z.strictObject({ enabled: z.boolean() }),
  userRoles: z.strictObject({ create: z.boolean() }),
  replicas: z.int().min(0).max(10),
  resync: durationSchema,
  keepConnections: z.int().min(0).max(100_000),
  metrics: z.strictObject({
    host: z.enum(["0.0.0.0", "::"]),
    port: portSchema.min(1024),
    serviceMonitor: z.strictObject({ enabled: z.boolean(), interval: durationSchema, labels: texts }),
    prometheusRule: z.strictObject({
      enabled: z.boolean(),
      clusterAlerts: z.boolean(),
      // Prometheus expands an annotation as a template, so a brace must not get into one.
      docsUrl: emptyOr(/https?:\/\/[^\s{}]+/),
    }),
    grafanaDashboard: z.strictObject({
      enabled: z.boolean(),
      namespace: emptyOr(/[a-z0-9]([-a-z0-9]*[a-z0-9])?/).max(63),
      labels: texts,
      annotations: texts,
    }),
  }),
  resources: z.strictObject({ requests: anyObject, limits: anyObject }).partial(),
  extraEnv: z.array(z.looseObject({ name: z.string() })),
  podAnnotations: texts,
  podLabels: texts,
  priorityClassName: objectName,
  nodeSelector: texts,
  tolerations: z.array(anyObject),
  affinity: anyObject,
  // Helm adds this to a subchart's values.
  global: anyObject.optional(),
});

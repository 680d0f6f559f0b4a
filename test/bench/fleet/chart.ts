import { readFileSync } from "node:fs";
import yaml from "js-yaml";
import { milliseconds } from "../../../shared/base/duration.ts";

const values = yaml.load(readFileSync(new URL("../../../infra/chart/values.yaml", import.meta.url), "utf8"));

export const chartDefaults = { replicas: Number(values.replicas), resyncMs: milliseconds(values.resync) };

import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { milliseconds } from "../../../shared/base/duration.ts";

const values = parse(readFileSync(new URL("../../../infra/chart/values.yaml", import.meta.url), "utf8"));

export const chartDefaults = { replicas: Number(values.replicas), resyncMs: milliseconds(values.resync) };

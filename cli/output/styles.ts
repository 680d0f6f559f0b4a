import type { Finding, Member } from "../../shared/model/plan.ts";
import type { Style } from "./screen.ts";

export const severityStyles: Record<Finding["severity"], Style> = {
  critical: "red",
  warning: "yellow",
  info: "cyan",
};

export const healthStyles: Record<Member["health"], Style> = {
  ok: "green",
  degraded: "yellow",
  down: "red",
  unknown: "dim",
};

import type { Health } from "../../../../shared/fleet/state/rows.ts";
import type { ClusterView, SiteView } from "../../../../shared/fleet/state/views.ts";
import type { Html } from "../../../../shared/inspect/timeline/html.ts";
import type { Tone } from "../../../../shared/inspect/timeline/wording.ts";
import { badge } from "./blocks.ts";

interface Reading {
  tone: Tone;
  label: string;
}

export const healthReadings: Record<Health, Reading> = {
  critical: { tone: "critical", label: "Needs a person" },
  degraded: { tone: "warning", label: "Degraded" },
  unknown: { tone: "neutral", label: "Unknown" },
  healthy: { tone: "good", label: "Healthy" },
};

export const siteReadings: Record<SiteView["state"], Reading & { advice?: string }> = {
  failing: {
    tone: "critical",
    label: "Failing",
    advice:
      "Reknit's latest call to it failed. Check the site's API server, and Reknit's credentials for it.",
  },
  silent: {
    tone: "critical",
    label: "Silent",
    advice: "Its forwarder has stopped sending. Check that it runs, and that it can reach the queues.",
  },
  "never-heard": {
    tone: "warning",
    label: "Never heard from",
    advice: "No event has come from it. Check that its forwarder runs, and that it can reach the queues.",
  },
  empty: {
    tone: "neutral",
    label: "No clusters",
    advice: "It answers, and has no StatefulCluster, so its forwarder has nothing to send.",
  },
  ok: { tone: "good", label: "Reporting" },
};

export function healthBadge({ health }: ClusterView): Html {
  return badge(healthReadings[health].tone, healthReadings[health].label);
}

export function siteBadge({ state }: SiteView): Html {
  return badge(siteReadings[state].tone, siteReadings[state].label);
}

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import * as z from "zod";
import type { Evidence } from "./evidence.ts";
import { type Notice, noticeSchema, openAlerts, pagesIn } from "./judge/alerting.ts";

/** Receives Reknit's alerts on loopback, and writes the alerts file that sends them here. */
export async function startPager(evidence: Evidence) {
  const secret = randomBytes(32).toString("base64");
  const notices: (Notice & { at: number })[] = [];
  const server = createServer((request, response) => {
    text(request)
      .then((body) => {
        const headers = z.record(z.string(), z.string()).parse(request.headers);
        const notice = noticeSchema.parse(new Webhook(secret).verify(body, headers));
        notices.push({ ...notice, at: Date.now() });
        evidence.note("alerts", notice);
        response.end();
      })
      .catch(() => response.writeHead(400).end());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const config = { stuckAfter: "1m", sinks: [{ name: "chaos", type: "webhook", url, secret }] };
  await writeFile(evidence.path("alerts.json"), JSON.stringify(config));

  return {
    open: (namespace: string) => openAlerts(notices, namespace),
    pages: (namespace: string) => pagesIn(notices, namespace),
    stop: () => void server.close(),
  };
}
export type Pager = Awaited<ReturnType<typeof startPager>>;

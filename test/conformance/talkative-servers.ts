import { expect } from "vitest";
import { captureCluster } from "../../shared/inspect/recording/capture.ts";
import { type Fixture, password } from "./fixture.ts";

const planted = `${password}-reply`;

/** Every object, list of Redis pairs and INFO text in a reply gains a field that Reknit did not ask for. */
function talkative<Reply>(reply: Reply): Reply;
function talkative(reply: unknown): unknown {
  if (typeof reply === "string" && reply.includes("run_id:")) return `${reply}\r\nmasterauth:${planted}\r\n`;
  if (Array.isArray(reply))
    return reply.includes("flags") ? [...reply, "auth-pass", planted] : reply.map(talkative);
  if (typeof reply !== "object" || reply === null) return reply;
  const fields = Object.entries(reply).map(([key, value]) => [key, talkative(value)]);
  return { ...Object.fromEntries(fields), password: planted };
}

export async function expectNoPasswordFromReplies(name: string, fixture: Fixture) {
  const said: unknown[] = [];
  const { site, engine, heard } = await fixture.withReplies((reply) => {
    said.push(talkative(reply));
    return talkative(reply);
  });

  const { entries, failures } = await captureCluster(site.key, [], { ...site, engines: { [name]: engine } });

  expect(failures).toEqual([]);
  expect(JSON.stringify(said)).toContain(planted);
  expect(JSON.stringify(entries)).toContain(heard);
  expect(JSON.stringify(entries)).not.toContain(password);
}

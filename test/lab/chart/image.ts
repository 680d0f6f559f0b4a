import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { bundleForImage } from "../../../infra/image/bundle.ts";
import { nodeImage } from "../images/catalog.ts";
import { extendImage } from "../images/image.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";

/** Imports the Dockerfile's bundle, user and entrypoint on the lab's own Node, and gives the chart's `image` values. */
export async function reknitImage(lab: Sandbox): Promise<{ repository?: string; tag?: string }> {
  const dockerfile = await readFile(new URL("../../../Dockerfile", import.meta.url), "utf8");
  const instruction = (name: string): string => new RegExp(`^${name} (.*)$`, "m").exec(dockerfile)?.[1] ?? "";
  const config = {
    User: instruction("USER"),
    Entrypoint: z.array(z.string()).parse(JSON.parse(instruction("ENTRYPOINT"))),
  };
  const folder = await mkdtemp(join(tmpdir(), "reknit-image-"));
  try {
    await bundleForImage(folder);
    const image = extendImage(nodeImage, { name: "reknit", files: { "/app": folder }, config });
    const [repository, tag] = (await lab.image(image)).split(":");
    return { repository, tag };
  } finally {
    await rm(folder, { recursive: true });
  }
}

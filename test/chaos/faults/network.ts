import { open } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { debianRoot } from "../../lab/tools.ts";

/** Drops packets both ways in one pod's network namespace while `work` runs. `addresses` is an nftables match. */
export async function whileDropping(pid: number, addresses: string, work: () => Promise<unknown>) {
  const root = await debianRoot();
  // Held open, the namespace can still be found if the process ends meanwhile.
  const namespace = await open(`/proc/${pid}/ns/net`);
  const nft = (input: string) =>
    execa(
      "nsenter",
      [`--net=/proc/${process.pid}/fd/${namespace.fd}`, join(root, "usr/sbin/nft"), "--file", "-"],
      {
        input,
        env: { LD_LIBRARY_PATH: join(root, "usr/lib/x86_64-linux-gnu") },
      },
    );
  try {
    await nft(`table ip chaos {
      chain arriving { type filter hook input priority 0; ip saddr ${addresses} drop; }
      chain leaving { type filter hook output priority 0; ip daddr ${addresses} drop; }
    }\n`);
    await work().finally(() => nft("delete table ip chaos\n"));
  } finally {
    await namespace.close();
  }
}

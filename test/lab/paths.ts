import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** There is one lab per user, whichever checkout starts it. */
export const cacheFolder = join(process.env["XDG_CACHE_HOME"] || join(homedir(), ".cache"), "reknit-lab");
export const toolsFolder = join(cacheFolder, "tools");
export const stateFolder = join(cacheFolder, "state");

export const projectFolder = labSource("../..");
export const labKubeconfig = join(projectFolder, ".lab/kubeconfig");

/** The path of a file that is given relative to test/lab. */
export function labSource(path: string): string {
  return fileURLToPath(new URL(path, import.meta.url));
}

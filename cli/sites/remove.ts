import { deleteSecret } from "../../shared/adapters/aws/secrets.ts";
import { siteCacheMs } from "../../shared/adapters/aws/sites/admission.ts";
import { messageOf } from "../../shared/base/errors.ts";
import type { StackFlags } from "../flags/stack.ts";
import { page } from "../output/screen.ts";
import { print } from "../output/structured.ts";
import { inStack } from "../stack.ts";
import { forgetSite } from "./forget.ts";

export function removeSite(name: string, flags: StackFlags): Promise<void> {
  return inStack(flags, async (stack) => {
    const { credentials } = await stack.site(name);
    // First, so that the functions stop even if the token cannot be deleted.
    await stack.registry.remove(name);
    await forgetSite(stack.table, name);
    if (credentials.kind === "token")
      await deleteSecret(credentials.secretName, stack.connection).catch((error: unknown) => {
        const left = `Removed ${name}, but its secret ${credentials.secretName} is still there`;
        throw new Error(`${left}: ${messageOf(error)}`, { cause: error });
      });
    print(flags.output, { site: name, removed: true }, () =>
      page([
        `Removed ${name}. Within ${siteCacheMs / 1000} s, its events become dead letters.`,
        "To stop them and revoke Reknit's access, run there: helm uninstall reknit -n reknit",
      ]),
    );
  });
}

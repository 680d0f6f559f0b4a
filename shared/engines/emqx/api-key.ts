import { SecretMissing } from "../../base/errors.ts";
import type { Context, Credentials } from "../../engine-kit/concern.ts";
import type { Pod } from "../../kubernetes/objects.ts";
import type { CredentialsSpec } from "../../model/pod-group.ts";
import type { EmqxSpec } from "./spec.ts";

const operatorKey = "emqx-operator-controller";

/** The value of the Authorization header. Rejects with SecretMissing. */
export async function authorization(context: Context<EmqxSpec>, pod: Pod): Promise<string> {
  const spec = context.spec.nodes.credentials ?? operatorsSecret(pod);
  const found = await context.credentials(spec);
  const { username, password } = found.username === undefined ? bestLine(found.password, spec) : found;
  const encoded = Buffer.from(`${username}:${password}`).toString("base64");
  context.conceal(password);
  context.conceal(encoded);
  return `Basic ${encoded}`;
}

function operatorsSecret({ metadata }: Pod): CredentialsSpec {
  const instance = metadata.labels["apps.emqx.io/instance"];
  if (instance === undefined)
    throw new SecretMissing(
      "EMQX's API needs a key, and these pods are not the operator's. Set spec.emqx.nodes.credentials.",
    );
  return { secret: `${instance}-bootstrap-api-key`, passwordKey: "bootstrap_api_key" };
}

/** Lines are `key:secret` or `key:secret:role`. Only an administrator, which is the default, may remove a node. */
function bestLine(text: string, { secret, passwordKey }: CredentialsSpec): Credentials {
  const keys = text.split("\n").flatMap((line) => {
    const [username, password, role] = line.trim().split(":");
    return username && password ? [{ username, password, role: role || "administrator" }] : [];
  });
  const best =
    keys.find(({ username }) => username === operatorKey) ??
    keys.find(({ role }) => role === "administrator") ??
    keys[0];
  if (!best)
    throw new SecretMissing(
      `Key ${passwordKey} of Secret ${secret} has no line of the form key:secret. Add one, or name the API key in username or usernameKey.`,
    );
  return best;
}

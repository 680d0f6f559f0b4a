import { listNames } from "../../../base/list-names.ts";
import type { Finding } from "../../../model/plan.ts";
import { namesShown } from "./findings.ts";
import { bytesIn, type Released } from "./ledger.ts";
import { formatBytes } from "./size.ts";

/** The volumes that outlived their claims, or may have. */
export function volumeFindings(released: Released[]): Finding[] {
  function about(
    wanted: Released["state"],
    code: string,
    severity: Finding["severity"],
    text: string,
  ): Finding[] {
    const names = released.flatMap(({ state, volume }) => (state === wanted && volume ? [volume] : []));
    const message = `The claims of volumes ${listNames(names, namesShown)} (${formatBytes(bytesIn(released, wanted))}) are gone, ${text}`;
    return names.length > 0 ? [{ code, severity, message }] : [];
  }
  return [
    ...about(
      "retained",
      "VolumesLeftBehind",
      "warning",
      "but their reclaim policy is Retain. To free the storage, delete each PersistentVolume and its disk.",
    ),
    ...about(
      "unknown",
      "VolumesUnknown",
      "info",
      "but Reknit cannot get persistentvolumes, so it does not count them as reclaimed. Any with the reclaim policy Retain is left behind.",
    ),
  ];
}

import { defineFindings, info, warning } from "../../engine-kit/catalogue.ts";

export const finding = defineFindings({
  RevisionBeyondLimit: warning(
    "A retired StatefulSet is older than the revisions that are kept, so it will be deleted.",
    "To prevent that, annotate it with reknit.dev/keep=true.",
  ),
  OrphanedClaims: warning(
    "Nothing uses these claims. Reknit deletes them only with deleteVolumes, and with proof that a revision made them.",
    "Delete by hand what Reknit leaves. To keep a claim, annotate it with reknit.dev/keep=true.",
  ),
  RevisionHeld: warning(
    "A revision or its claims would be deleted, but the database may need them, or Reknit cannot tell what uses them.",
    "Remove the cause that the message gives. Nothing is lost while this waits.",
  ),
  NoReadyRevision: info(
    "No revision is running and fully ready, so nothing is deleted. An old one may be the way back.",
    "Finish the rollout, or roll back.",
  ),
  NoRevisions: warning("The retention selector matches no StatefulSet.", "Check spec.retention.selector."),
  ClaimsOutsideSelector: warning(
    "The retention selector matches a StatefulSet but not its claims, so they would be left behind unseen.",
    "Label the claims, or select by labels in the StatefulSet's own selector.",
  ),
  VolumesLeftBehind: warning(
    "A deleted claim's volume has the reclaim policy Retain. This stands until the volume is deleted or reused.",
    "To free the storage, delete each PersistentVolume and its disk.",
  ),
  VolumesUnknown: info(
    "Reknit may not read a deleted claim's volume, so it does not count the storage as reclaimed.",
    "Let Reknit get persistentvolumes, or look for released volumes yourself.",
  ),
  RetentionPartlyUnknown: info(
    "The files being diagnosed have no pods or no claims.",
    "Add them to the dump.",
  ),
});

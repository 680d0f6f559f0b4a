import { defineFindings, info, warning } from "../../engine-kit/catalogue.ts";

export const finding = defineFindings({
  ServiceMissing: warning(
    "A Service that the cluster needs does not exist.",
    "Nothing in heal mode, where Reknit creates it.",
  ),
  ServiceNameInvalid: warning(
    "A missing Service cannot be created, because its name is not valid for a Service.",
    "Give the StatefulSet another serviceName, or the StatefulCluster another name.",
  ),
  ServiceSelectorImpossible: warning(
    "A missing Service cannot be created, because no equal labels select exactly the members.",
    "Give the members a label of their own, and put it in matchLabels.",
  ),
  ServiceTerminating: warning(
    "A Service is being deleted. Reknit creates it again once it is gone.",
    "If this lasts, check its finalizers.",
  ),
  ServiceNotHeadless: warning(
    "A Service that must give the pods' own addresses has a cluster IP, which cannot be changed.",
    "Once no client holds that address, delete the Service, and Reknit creates it headless.",
  ),
  ServiceHidesUnreadyPods: warning(
    "A Service hides pods that are not ready, so members cannot find each other after they all restart.",
    "Set its spec.publishNotReadyAddresses to true.",
  ),
  ServiceSelectorWrong: warning(
    "A Service misses a member, or selects a pod that it should not.",
    "Correct its selector, or delete it and Reknit creates it again.",
  ),
  ServicePortMissing: warning("No port of a Service leads to a port that clients need.", "Add that port."),
  ServicesUnknown: info(
    "The files being diagnosed hold no Services.",
    "If you left them out, add services to the dump.",
  ),
});

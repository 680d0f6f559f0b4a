import { type Cluster, clusterNamed, isLab } from "../../lab/cluster.ts";

/** The cluster that the lab tests run on: the one named with --context (see run.ts), or else the lab. */
export const target: Cluster = clusterNamed(process.env["REKNIT_TEST_CONTEXT"]);

/** False on kind or minikube, where a test can neither import an image nor start a control plane. */
export const onLab: boolean = isLab(target);

import { buildApp } from "fauxqs";

// This runs in a pod, whose network is the lab's own.
await buildApp({ logger: false }).listen({ host: "0.0.0.0", port: Number(process.argv[2]) });

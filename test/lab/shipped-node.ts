// `.ci/run` tests on this Node.
import { shippedNodeFolder } from "./tools.ts";

process.stdout.write(`${await shippedNodeFolder()}\n`);

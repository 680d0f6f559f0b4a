import type { Duplex } from "node:stream";

/** Rejects with the cause once any layer of a connection fails or ends. Drivers hide the cause, or never notice. */
export function lossOf(...layers: Duplex[]): Promise<never> {
  return new Promise((_resolve, reject) => {
    const closed = (): void => reject(new Error("the server closed the connection"));
    for (const layer of new Set(layers)) layer.on("error", reject).on("end", closed).on("close", closed);
  });
}
